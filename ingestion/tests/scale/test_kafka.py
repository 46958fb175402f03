"""Streams, on the loopback cluster that librdkafka starts. It keeps about 5 MB of each partition, and so expires."""

import json
import re
import subprocess
import sys
import uuid
from importlib.util import find_spec

import pyarrow.parquet as pq
import pytest

from support import REPOSITORY, need
from support.servers import free_port

pytestmark = pytest.mark.scale

KILLED_AT_THE_SECOND_BATCH = """
import os, sys, grifo.cli
from grifo.journal.log import Journal
append = Journal.append
def append_and_die(journal, entry):
    is_due = getattr(entry, "batch_seq", 0) == 2
    if is_due and sys.argv[1] == "before":
        os.kill(os.getpid(), 9)
    position = append(journal, entry)
    return os.kill(os.getpid(), 9) if is_due else position
Journal.append = append_and_die
grifo.cli.main(["ingest"])
"""


class Cluster:
    def __init__(self):
        from confluent_kafka import Producer

        self.producer = Producer({"test.mock.num.brokers": 3, "log_level": 0, "enable.metrics.push": False})
        brokers = self.producer.list_topics(timeout=60).brokers.values()
        self.servers = ",".join(f"{broker.host}:{broker.port}" for broker in brokers)
        assert re.fullmatch(r"(127\.0\.0\.1:\d+,?){3}", self.servers)


class Topic:
    def __init__(self, cluster, project, name=None):
        self.cluster, self.project, self.name = cluster, project, name or uuid.uuid4().hex

    def declare(self, connection=None, **entity):
        config = {
            "source_type": "kafka",
            "connection": {"bootstrap_servers": self.cluster.servers} | (connection or {}),
        }
        self.project.declare(config=config, topic=self.name, **entity)

    def send(self, *values, partition=0, **more):
        for value in values:
            value = json.dumps({"id": value}) if isinstance(value, int) else value
            self.cluster.producer.produce(self.name, value, partition=partition, **more)
        assert self.cluster.producer.flush(120) == 0

    def overflow(self, ids, partition):
        for number in ids:
            self.send(json.dumps({"id": number}) + " " * 900_000, partition=partition)


@pytest.fixture(scope="module")
def cluster():
    need(find_spec("confluent_kafka"), "The extra kafka")
    return Cluster()


@pytest.fixture
def topic(cluster, project):
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 1}")
    (made := Topic(cluster, project)).declare()
    return made


def ids(project):
    return project.values("select id::int from sales_shop.orders order by 1")


def test_the_manuals_example_gets_contract_drift_and_quarantine(cluster, project, monkeypatch):
    monkeypatch.setenv("KAFKA_BROKERS", cluster.servers)
    page = (REPOSITORY / "docs/kafka.md").read_text()
    project.yaml("Sales_Stream.yml", re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    topic = Topic(cluster, project, "orders")
    topic.send('{"id": 1, "amount": 5}', '{"id": 1, "amount": 6}')
    project.ingest()
    topic.send('{"id": 2, "amount": -1}')
    (held,) = project.ingest(expect=3)
    refused = project.grifo("quarantine", "discard", held["batch_id"], "--reason", "No.", "--refetch", expect=2)
    assert "same messages again" in refused.err
    topic.send('{"id": 3, "amount": 7, "channel": "web"}')
    project.ingest()
    # One message is no evidence that its new key is a name.
    assert {("contract_violation", "amount"), ("column_added", "_masked_1")} <= set(project.findings())
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "It is a refund.")
    project.grifo("replay", "Orders")
    rows = "select id, amount from sales_stream.orders order by _batch_seq, _row_number"
    assert project.tuples(rows) == [(1, 5), (1, 6), (2, -1), (3, 7)]


def test_each_run_takes_what_is_new_in_bounded_batches(topic, project, monkeypatch):
    topic.declare(max_messages=4)
    for partition, values in enumerate([range(4), range(4, 5), range(5, 11)]):
        topic.send(*values, partition=partition)
    assert [row["rows_landed"] for row in project.ingest("--dry-run")] == [4, 4, 3]
    assert [row["rows_landed"] for row in project.ingest()] == [4, 4, 3]
    assert project.ingest()[0]["status"] == "no_change"
    monkeypatch.setattr("grifo.extract.kafka.MAX_BATCH_BYTES", 20)
    topic.send(11, 12, 13, partition=1)
    assert [row["rows_landed"] for row in project.ingest()] == [2, 1]
    assert ids(project) == list(range(14))

    monkeypatch.undo()
    assert [row["rows_landed"] for row in project.ingest("Orders", "--full-refresh")] == [4, 4, 4, 2]
    journal = sorted(project.root.glob("lake/bronze/Files/batches/*/*/0*.json"))
    assert json.loads(journal[-1].read_text())["kind"] == "refreshed"


def test_a_message_that_does_not_parse_is_one_rejected_line_and_raw_keeps_it(topic, project):
    good = [b'{\r\n  "id": 1,\n  "note": "a\\nb, \\"c\\""\n}', b'\xef\xbb\xbf {"id": 2, "note": 1.10}']
    deep = b'{"a":' * 101 + b"1" + b"}" * 101
    bad = [b'[{"id": 9}]', b"\xff\xfe{", b"", None, b'{"id": 8}\n{"id": 9}', b'{"id": 8, "id": 9}', b'{"id"', deep]
    bad += [b'{"id": 9}\0', b'{"note": "a\nb"}']
    topic.send(*bad, *good, key=b"\x00k", headers=[("trace", b"\x01")])
    result = project.grifo("ingest", expect=3)
    assert "10 records" in result.out + result.err
    topic.declare(format={"tolerance": 0.9})
    project.grifo("quarantine", "recheck", "Orders")
    assert project.tuples("select id, note from sales_shop.orders order by 1") == [("1", 'a\nb, "c"'), ("2", "1.10")]
    journal = "".join(entry.read_text() for entry in project.root.glob("lake/bronze/Files/batches/*/*/0*.json"))
    assert "messages 0:0, 0:1, 0:2" in journal
    raw = pq.read_table(next(project.root.glob("lake/bronze/Files/raw/**/*.messages"))).to_pydict()
    assert (raw["value"], raw["offset"]) == ([*bad, *good], list(range(12)))
    assert (raw["key"][0], raw["headers"][0]) == (b"\x00k", [{"name": "trace", "value": b"\x01"}])


def test_an_erased_person_leaves_raw_with_the_messages_key_and_does_not_come_back(topic, project):
    topic.declare(columns=[{"name": "id"}, {"name": "email"}])
    topic.send('{"id": 1, "email": "ana@example.com"}', key="ana@example.com")
    topic.send('{"id": 2, "email": "bo@example.com"}')
    project.ingest()
    project.grifo("erase", "Orders", "--where", "email=ana@example.com", "--reason", "She asked.")
    topic.send('{"id": 3, "email": "ana@example.com"}', '{"id": 4, "email": "cy@example.com"}')
    project.ingest()
    assert ids(project) == [2, 4]
    assert not [file for file in project.root.glob("lake/**/*.*") if file.is_file() and b"ana@" in file.read_bytes()]


def test_a_dropped_column_lands_nowhere_and_a_retracted_batch_is_not_read_again(topic, project):
    topic.declare(columns=[{"name": "id"}, {"name": "card", "type": "string", "land": "drop"}], max_messages=1)
    topic.send('{"id": 1, "card": "4111-secret"}', '{"id": 2, "card": "4222-secret"}')
    project.write("grifo.yml", "environments: {dev: {}, view: {read_only: true}}")
    assert len(project.ingest("--dry-run", "--env", "view")) == 2
    project.grifo("ingest", "--env", "view", expect=2)
    first, _ = project.ingest()
    project.grifo("retract", first["batch_id"], "--reason", "It was a test order.")
    assert (project.ingest()[0]["status"], ids(project)) == ("no_change", [2])
    assert not [file for file in project.root.glob("lake/**/*.*") if file.is_file() and b"-secret" in file.read_bytes()]


def test_a_new_partition_is_read_from_its_start(topic, project, monkeypatch):
    # The cluster cannot add a partition, so the first load is not told of the last one.
    with monkeypatch.context() as patch:
        patch.setattr("grifo.extract.kafka._Topic.partitions", lambda _: [0, 1, 2])
        topic.send(1)
        topic.send(2, 3, partition=3)
        project.ingest()
    assert ids(project) == [1]
    project.ingest()
    assert ids(project) == [1, 2, 3]


def test_offsets_that_expired_unread_hold_a_batch_once(topic, project):
    topic.overflow(range(100, 108), partition=0)
    project.ingest()
    kept = ids(project)
    assert 100 not in kept and project.findings() == []
    topic.overflow(range(8), partition=1)
    (held,) = project.ingest(expect=3)
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "They are gone.")
    lost = 8 - len(set(ids(project)) - set(kept))
    (found,) = project.sql("from control.findings where check_name = 'expired_offsets'")
    assert lost and found["observed"] == lost and f"partition 1: 0 to {lost - 1}" in found["message"]
    topic.send(8, partition=1)
    assert [row["rows_landed"] for row in project.ingest()] == [1]


@pytest.mark.parametrize("messages", [1, 3])
def test_a_topic_that_was_made_anew_is_not_read_from_the_old_offset(topic, project, messages):
    topic.send(1, 2, timestamp=1_700_000_000_000)
    project.ingest()
    anew = Topic(Cluster(), project, topic.name)
    anew.declare()
    anew.send(*range(10, 10 + messages))
    assert "made anew" in project.ingest(expect=1)[0]["message"]
    assert project.ingest("Orders", "--full-refresh")[0]["rows_landed"] == messages


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_beside_the_manifest_loses_and_doubles_nothing(topic, project, moment):
    topic.declare(max_messages=2)
    topic.send(*range(5))
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_SECOND_BATCH, moment], cwd=project.root)
    assert killed.returncode == -9
    project.ingest()
    assert ids(project) == list(range(5))


def test_a_broker_that_is_away_fails_and_shows_no_password(topic, project, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", "hunter-two")
    sign_in = {"sasl_username": "$ConnectionString", "sasl_password": "${KAFKA_PASSWORD}"}
    topic.declare({"bootstrap_servers": f"127.0.0.1:{free_port()}", "timeout": "1s", **sign_in})
    run = project.spawn("ingest")
    told = "".join(run.communicate(timeout=180))
    assert run.returncode == 1 and "could not be read" in told and "rdkafka" not in told
    stored = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert b"sasl_ssl://127.0.0.1" in stored and b"hunter-two" not in stored + told.encode()


def test_a_broker_that_goes_away_midway_leaves_the_rest_for_the_next_load(cluster, topic, project, monkeypatch):
    from grifo.extract.kafka import _Topic

    leaving = Topic(Cluster(), project)
    leaving.declare({"timeout": "5s"})
    leaving.send(1)
    messages = _Topic.messages
    monkeypatch.setattr(_Topic, "messages", lambda *given: (vars(leaving.cluster).clear(), messages(*given))[1])
    assert "No offset was passed over" in project.ingest(expect=1)[0]["message"]
    assert not list(project.root.glob("lake/bronze/Files/raw/**/*.*"))


def test_a_topic_that_does_not_exist_is_named_and_not_made(topic, project):
    assert "no such topic" in project.ingest(expect=1)[0]["message"]
    assert topic.name not in topic.cluster.producer.list_topics(timeout=60).topics


@pytest.mark.parametrize(
    ("connection", "entity", "told"),
    [
        ({"sasl_username": "a", "sasl_password": "literal"}, {}, "literal secret"),
        ({"security_protocol": "SASL_SSL"}, {}, "needs 'sasl_username'"),
        ({"sasl_username": "a", "sasl_password": "${P}", "security_protocol": "SSL"}, {}, "is SASL_SSL or"),
        ({}, {"load": {"mode": "snapshot"}}, "cannot be a snapshot"),
        ({}, {"format": {"type": "json"}}, "always JSON"),
        ({}, {"load": {"deletes": {"scan_every": "1d"}}, "primary_key": ["id"]}, "cannot be scanned"),
        ({}, {"load": {"deletes": {"when": "false"}}}, "needs a 'primary_key'"),
        ({}, {"records": "items"}, "one record"),
    ],
)
def test_yaml_that_cannot_work_is_refused(topic, project, connection, entity, told):
    topic.declare(connection, **entity)
    assert told in project.grifo("validate", expect=2).err


def test_idle_connections_are_kept_within_the_limit_of_event_hubs(topic, project, monkeypatch):
    from grifo.extract import kafka

    given, consumer = {}, kafka.Consumer
    monkeypatch.setattr(kafka, "Consumer", lambda settings: given.update(settings) or consumer(settings))
    topic.send(1)
    project.ingest()
    assert given["socket.keepalive.enable"] and given["metadata.max.age.ms"] < 240_000


def test_a_message_that_flags_its_key_deletes_it_from_silver(topic, project):
    project.grifo("init", ".")
    columns = [{"name": "id", "type": "integer"}, {"name": "gone", "type": "boolean"}]
    topic.declare(primary_key=["id"], columns=columns, load={"deletes": {"when": "gone"}})
    project.grifo("generate")
    for messages, kept in [((1, 2, 3, '{"id": 1, "gone": true}'), [2, 3]), (('{"id": 2, "gone": true}', 1), [1, 3])]:
        topic.send(*messages)
        project.grifo("run")
        assert project.values("select id from silver.sales_shop__orders order by 1") == kept


def test_a_tombstone_deletes_its_key_in_the_order_of_the_messages(topic, project):
    project.grifo("init", ".")
    columns = [{"name": "id", "type": "integer"}, {"name": "note", "type": "string", "required": True}]
    topic.declare(primary_key=["id"], columns=columns, load={"deletes": {"when": False}})
    project.grifo("generate")
    topic.send(*(json.dumps({"Id": number, "note": "x"}) for number in range(1, 5)))
    topic.send(None, key="1")
    topic.send(None, key="2")
    topic.send('{"Id": 2, "note": "back"}')
    project.ingest()
    topic.send(None, key='{"Id": 3}')
    project.ingest()
    project.grifo("run")
    assert project.tuples("select id, note from silver.sales_shop__orders order by 1") == [(2, "back"), (4, "x")]
    assert project.findings() == []
    project.grifo("replay", "Orders")
    assert project.values("select id from sales_shop.orders where _is_deleted order by 1") == [1, 2, 3]
    for key in (None, b"\0\0\0\4", '{"shop": 4}'):
        topic.send(None, key=key)
    assert project.ingest(expect=3)[0]["rows_rejected"] == 3
