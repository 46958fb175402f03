"""Reads Gold, and nothing else, from either warehouse."""

import pyarrow as pa

from grifo.console.queries import BUILD, queries
from grifo.core.sql import identifier
from grifo.warehouse.kinds import Query


def read_gold(query: Query, schema: str = "gold") -> dict[str, pa.Table]:
    def ask(sql: str) -> pa.Table:
        return query(sql.replace(" gold.", f" {identifier(schema)}."))

    build = ask(BUILD)
    return {"build": build} | {name: ask(sql) for name, sql in queries(build["built_at"][0].as_py()).items()}
