"""What a scheduled `grifo run` costs: the loads, Silver and Gold together."""

import sys
from itertools import count

import duckdb
import yaml

from speed.orders import CONTRACT, write_csv, write_project
from speed.timing import DBT, GRIFO, PROGRAMS, Contender, call, judge, race

FILE_ROWS = 1000
MERGE_MODEL = """
{{ config(materialized='incremental', incremental_strategy='merge', unique_key='order_id') }}
select * exclude (filename), filename as loaded_from
from read_parquet('lake/bronze/Tables/shop/NAME/*.parquet', filename = true)
{% if is_incremental() %} where filename not in (select loaded_from from {{ this }}) {% endif %}
qualify row_number() over (partition by order_id order by ordered_at desc) = 1
"""


class Feeds:
    """Folders of orders. Half of each later file changes rows from all over the history, and half is new."""

    def __init__(self, folder, entities, history=FILE_ROWS):
        self.names = [f"orders{number}" for number in range(entities)]
        self.folder, self._history, self._days = folder / "data", history, count(1)
        self.keys = dict.fromkeys(self.names, history)
        for name in self.names:
            write_csv(self.folder / name / "0.csv", history)

    def deliver(self, entities):
        day, half = next(self._days), FILE_ROWS // 2
        for name in self.names[:entities]:
            changed = f"select range * {self._history // half} from range({half})"
            new = f"from range({self.keys[name]}, {self.keys[name] + half})"
            write_csv(self.folder / name / f"{day}.csv", numbers=f"({changed} union all {new})")
            self.keys[name] += half

    def check(self, warehouse, table_of):
        with duckdb.connect(warehouse, read_only=True) as connection:
            for name, keys in self.keys.items():
                if (found := connection.sql(f"select count(*) from {table_of(name)}").fetchall()[0][0]) != keys:
                    sys.exit(f"{table_of(name)} has {found:,} rows of {keys:,}.")


def grifo_run(bench, name, entities=1, changing=1, rows=FILE_ROWS, **keys):
    """A project that has run once. Before each round, `changing` entities get a new file."""
    folder = bench.folder / name
    call(bench.folder, GRIFO, "init", folder)
    feeds = Feeds(folder, entities, rows)
    declared = [{"name": name, "path": f"data/{name}/*.csv", "primary_key": ["order_id"]} for name in feeds.names]
    write_project(folder, [entity | keys for entity in declared])
    call(folder, GRIFO, "run")

    def check():
        feeds.check(folder / "warehouse.duckdb", lambda name: f"silver.sales_shop{int(name[6:]) // 10}__{name}")

    return Contender(name, folder, [GRIFO, "run"], lambda: feeds.deliver(changing), check)


def write_dbt_project(folder, models, properties=()):
    profile = {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": "warehouse.duckdb", "threads": 4}}}
    files = {
        "dbt_project.yml": yaml.safe_dump({"name": "plain", "profile": "plain"}),
        "profiles.yml": yaml.safe_dump({"plain": profile}),
        "models/_models.yml": yaml.safe_dump({"models": list(properties)}),
    }
    for name, text in (files | {f"models/{name}.sql": sql for name, sql in models.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run_one(bench):
    folder = bench.folder / "one dbt model"
    write_dbt_project(folder, {"one": "{{ config(materialized='table') }} select 1 as id"})
    call(folder, DBT, "build")
    floor, grifo = Contender(folder.name, folder, [DBT, "build"]), grifo_run(bench, "one entity")
    race("grifo run, one new file of 1,000 rows", bench.rounds, floor, grifo)
    judge("Over a one-model dbt build", grifo.seconds / floor.seconds, at_most=2)


def run_among(bench):
    alone, among = grifo_run(bench, "one entity"), grifo_run(bench, "among 100", entities=100)
    race("grifo run, one new file among 100 entities with contracts", bench.rounds, alone, among)
    judge("Over one entity", among.seconds / alone.seconds, at_most=1.25)


def run_history(bench, **keys):
    short, long = grifo_run(bench, "on 1,000 rows", **keys), grifo_run(bench, "on 10M rows", rows=10_000_000, **keys)
    race(f"grifo run, one new file on a history of {len(CONTRACT['columns'])} columns", bench.rounds, short, long)
    judge("10M rows over 1,000", long.seconds / short.seconds, at_most=1.25)
    judge("MB at 10M, in the largest process", long.megabytes, at_most=1000)


def run_versions(bench):
    run_history(bench, history=True)


def run_all(bench):
    folder = bench.folder / "dlt"
    feeds = Feeds(folder, entities=100)
    tested = [{"name": "order_id", "data_tests": ["unique", "not_null"]}]
    models = {name: MERGE_MODEL.replace("NAME", name) for name in feeds.names}
    write_dbt_project(folder, models, [{"name": name, "columns": tested} for name in models])
    load = [bench.peers, PROGRAMS / "with_dlt.py", "folders", feeds.folder]
    for command in (load, [DBT, "build"]):
        call(folder, *command)
    dlt = Contender("dlt", folder, load, lambda: feeds.deliver(100))
    dbt = Contender("then dbt", folder, [DBT, "build"], check=lambda: feeds.check(folder / "warehouse.duckdb", str))
    grifo = grifo_run(bench, "grifo", entities=100, changing=100)
    race("grifo run, a new file for each of 100 entities", min(bench.rounds, 3), dlt, dbt, grifo)
    judge("Grifo over dlt and dbt", grifo.seconds / (dlt.seconds + dbt.seconds), at_most=0.5)
