"""Takes what a topic has, in batches. The journal alone knows how far it was read: no offset is committed to Kafka."""

import logging
import shlex
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import structs

from grifo.access.redaction import redact
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.core.scratch import scratch_file
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction
from grifo.journal.cursor import OffsetRange

try:
    from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
except ImportError:
    raise GrifoError("A kafka source needs an extra: pip install 'grifo[kafka]'.", code="missing_extra") from None

MAX_MESSAGES = 100_000
MAX_BATCH_BYTES = 64 * 2**20

_RAW = pa.schema(
    {
        "partition": pa.int32(),
        "offset": pa.int64(),
        "timestamp": pa.timestamp("ms", "UTC"),
        "key": pa.binary(),
        "value": pa.binary(),
        "headers": pa.list_(pa.struct({"name": pa.string(), "value": pa.binary()})),
    }
)
_SETTINGS = {
    "client.id": "grifo",
    "enable.auto.commit": False,
    "enable.metrics.push": False,
    "enable.partition.eof": True,
    "allow.auto.create.topics": False,
    "isolation.level": "read_committed",
    # By default, an offset that expires during a read is skipped in silence.
    "auto.offset.reset": "error",
    # Azure drops a connection that is idle for four minutes, as one is while a large batch is audited.
    "socket.keepalive.enable": True,
    "metadata.max.age.ms": 180_000,
    "fetch.wait.max.ms": 50,
    "fetch.queue.backoff.ms": 10,
}
# librdkafka would print to standard error, unredacted.
_NO_LOG = logging.Logger("librdkafka", level=logging.CRITICAL + 1)


@dataclass
class _Batch:
    rows: list[tuple[object, ...]] = field(default_factory=list)
    ranges: list[OffsetRange] = field(default_factory=list)
    size: int = 0


def extract(extraction: Extraction) -> Iterator[Delivery]:
    """One partition after another, each up to the end that it had when the load began."""
    limit, batch = extraction.entity.max_messages or MAX_MESSAGES, _Batch()
    with closing(_Topic(extraction)) as topic:
        known, partitions = _offsets_read(extraction), topic.partitions()
        if lost := known.keys() - set(partitions):
            raise _replaced(extraction.entity.id, min(lost))
        unread = [topic.unread(number, known.get(number), is_first_load=not known) for number in partitions]
        # The first batch notes where every partition starts, so that a later load can tell what has expired.
        batch.ranges += [start for start, _ in unread if start.partition not in known or start.expired]
        for start, end in unread:
            first, last = start.first, None
            for message in topic.messages(start, end):
                if len(batch.rows) >= limit or batch.size >= MAX_BATCH_BYTES:
                    batch.ranges += [_range(start, first, message.offset(), last)] if last is not None else []
                    yield _store(extraction, batch)
                    batch, first = _Batch(), message.offset()
                _add(batch, last := message)
            if end > first:
                batch.ranges.append(_range(start, first, end, last))
    if batch.rows or any(offsets.expired for offsets in batch.ranges):
        yield _store(extraction, batch)


def _offsets_read(extraction: Extraction) -> dict[int, OffsetRange]:
    """The latest range of each partition."""
    ranges = (offsets for batch in extraction.journal.state.since_refresh() for offsets in batch.manifest.offsets)
    return {offsets.partition: offsets for offsets in ranges if offsets.topic == extraction.entity.topic}


def _range(start: OffsetRange, first: int, end: int, last: Any) -> OffsetRange:
    return structs.replace(start, first=first, end=end, expired=0, last=start.last if last is None else _mark(last))


def _mark(message: Any) -> tuple[int, int]:
    return message.offset(), message.timestamp()[1]


def _add(batch: _Batch, message: Any) -> None:
    (offset, moment), key, value, headers = _mark(message), message.key(), message.value(), message.headers() or []
    batch.rows.append((message.partition(), offset, moment if moment >= 0 else None, key, value, headers))
    batch.size += len(key or b"") + len(value or b"") + sum(len(content or b"") for _, content in headers)


def _store(extraction: Extraction, batch: _Batch) -> Delivery:
    columns = list(zip(*batch.rows, strict=True)) or [()] * len(_RAW)
    file, number = scratch_file(extraction.scratch), len(extraction.journal.state.batches) + 1
    # Uncompressed, so that an erasure can search the messages that are no rows.
    pq.write_table(pa.table(columns, schema=_RAW), file, compression="none", write_statistics=False)
    origin, source_key = f"{extraction.entity.topic}-{number:06d}.messages", stable_id(extraction.entity.id, number)
    raw = extraction.store_raw(file, origin=origin, source_key=source_key)
    return Delivery((raw,), snapshot_date=extraction.started_at.date(), offsets=tuple(batch.ranges))


class _Topic:
    def __init__(self, extraction: Extraction) -> None:
        connection = extraction.entity.source.connection
        self._name, self._seconds = extraction.entity.topic or "", connection.timeout.total_seconds()
        self._entity_id = extraction.entity.id
        self._reported: dict[str, str] = {}
        given = {
            "bootstrap.servers": connection.bootstrap_servers,
            "group.id": connection.consumer_group or "grifo",
            "security.protocol": connection.security_protocol or ("SASL_SSL" if connection.sasl_username else None),
            "sasl.mechanism": connection.sasl_username and (connection.sasl_mechanism or "PLAIN"),
            "sasl.username": connection.sasl_username,
            "sasl.password": connection.sasl_password,
            "ssl.ca.pem": connection.ssl_ca_pem,
        }
        settings = extraction.with_secrets({name: value for name, value in given.items() if value})
        self._consumer = self._call(Consumer, _SETTINGS | settings | {"logger": _NO_LOG, "error_cb": self._note})

    def close(self) -> None:
        self._consumer.close()

    def partitions(self) -> list[int]:
        topic = self._call(self._consumer.list_topics, self._name, timeout=self._seconds).topics[self._name]
        if topic.error:
            raise self._failure(topic.error)
        return sorted(topic.partitions)

    def unread(self, partition: int, read: OffsetRange | None, *, is_first_load: bool) -> tuple[OffsetRange, int]:
        """An empty range at the offset from which to read, and the partition's end."""
        place = TopicPartition(self._name, partition)
        if not (marks := self._call(self._consumer.get_watermark_offsets, place, timeout=self._seconds)):
            raise self._failure(KafkaError(KafkaError._TIMED_OUT))
        oldest, end = marks
        position = read.end if read else oldest if is_first_load else 0
        if position > end:
            raise _replaced(self._entity_id, partition)
        last = read.last if read and read.last and read.last[0] >= oldest else None
        first = max(position, oldest)
        return OffsetRange(self._name, partition, first=first, end=first, expired=first - position, last=last), end

    def messages(self, start: OffsetRange, end: int) -> Iterator[Any]:
        """The last message that was read is fetched again, to see that the topic is still the same."""
        if start.first >= end:
            return
        self._consumer.assign(
            [TopicPartition(self._name, start.partition, start.last[0] if start.last else start.first)]
        )
        while True:
            deadline = time.monotonic() + self._seconds
            while not (messages := self._call(self._consumer.consume, 1000, timeout=0.05)):
                if time.monotonic() > deadline:
                    raise self._failure(KafkaError(KafkaError._TIMED_OUT))
            for message in messages:
                error, offset = message.error(), message.offset()
                if error and error.code() != KafkaError._PARTITION_EOF:
                    raise self._failure(error)
                if offset >= end:
                    return
                if error:
                    # The partition got shorter during the read, as it can after a change of leader.
                    raise self._failure(error)
                if offset >= start.first:
                    yield message
                elif _mark(message) != start.last:
                    raise _replaced(self._entity_id, start.partition)

    def _note(self, error: Any) -> None:
        self._reported.setdefault(error.name(), error.str())

    def _call(self, function: Any, *arguments: object, **keywords: object) -> Any:
        try:
            return function(*arguments, **keywords)
        except KafkaException as error:
            if function is not Consumer:
                # A refused sign-in shows only as a timeout, until the callback has run.
                self._consumer.poll(0)
            raise self._failure(error.args[0]) from None

    def _failure(self, error: Any) -> GrifoError:
        self._note(error)
        names, detail = " ".join(self._reported), redact("\n".join(self._reported.values()))
        if "AUTHENTICATION" in names or error.name() == "TOPIC_AUTHORIZATION_FAILED":
            message = "The broker refused the sign-in, or the topic. Check the sasl keys, and the right to read it."
            return GrifoError(message, code="sign_in_failed", detail=detail)
        if error.name() == "GROUP_AUTHORIZATION_FAILED":
            message = "The broker refused the consumer group. Set 'consumer_group' to one that this user may use."
            return GrifoError(message, code="sign_in_failed", detail=detail)
        if "UNKNOWN_TOPIC" in names:
            return GrifoError("The broker has no such topic. Correct 'topic'.", code="missing_topic", detail=detail)
        message = (
            f"The topic could not be read ({error.name().strip('_')}). Check that the brokers are up, and "
            "'bootstrap_servers', 'security_protocol' and 'timeout'. No offset was passed over."
        )
        return GrifoError(message, code="unreachable", detail=detail, transient=True)


def _replaced(entity_id: str, partition: int) -> GrifoError:
    return GrifoError(
        f"Partition {partition} no longer has the messages that were read, as when a topic is made anew. Load it as a "
        f"new entity or, to give up the old rows, run `grifo ingest {shlex.quote(entity_id)} --full-refresh`.",
        code="topic_replaced",
    )
