"""Reads Gold, and nothing else, from either warehouse."""

import pyarrow as pa

from grifo.console.queries import BUILD, queries
from grifo.lake.warehouse import Query


def read_gold(query: Query) -> dict[str, pa.Table]:
    build = query(BUILD)
    return {"build": build} | {name: query(sql) for name, sql in queries(build["built_at"][0].as_py()).items()}
