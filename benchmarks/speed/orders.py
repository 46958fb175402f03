"""Seeded orders, and Grifo projects that load them."""

import os
import time
from pathlib import Path

import duckdb
import yaml

CONTRACT = yaml.safe_load(Path(__file__).with_name("contract.yml").read_text())


def orders(rows=0, first=0, numbers=None):
    """Each value is a hash of its row's number, so every run has the same data. `numbers` is SQL for odd ones."""
    return f"""
        select
            n + 1 as order_id,
            (hash(n, 1) % 200000)::bigint as customer_id,
            timestamp '2025-01-01' + to_seconds((hash(n, 2) % 31000000)::bigint) as ordered_at,
            case when hash(n, 3) % 4 > 0 then ordered_at::date + 3 end as ship_date,
            ['open', 'paid', 'shipped', 'returned'][(hash(n, 3) % 4)::int + 1] as status,
            ['MX', 'BR', 'ES', 'US', 'CO'][(hash(n, 4) % 5)::int + 1] as country,
            printf('SKU-%05d', hash(n, 5) % 20000) as sku,
            (hash(n, 6) % 20 + 1)::bigint as quantity,
            (hash(n, 7) % 500000 / 100)::decimal(18, 2) as amount,
            hash(n, 8) % 30 / 100 as discount,
            printf('user%d@example.com', customer_id) as email,
            case when hash(n, 9) % 5 > 0 then printf('Leave at door %d, ring twice', hash(n, 10) % 5000) end as note
        from {numbers or f"range({first}, {first + rows})"} as numbers (n)
    """


def write_csv(path, rows=0, first=0, numbers=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(orders(rows, first, numbers)).write_csv(str(path))
    settle(path)
    return path


def settle(path):
    """Grifo would wait a second for a file that has only just been written."""
    os.utime(path, (time.time() - 60,) * 2)


def write_project(folder, entities, config=None, contract=CONTRACT):
    (folder / "entities").mkdir(parents=True, exist_ok=True)
    for start in range(0, len(entities), 10):
        document = {
            "config": config or {"source_type": "file"},
            "entities": [contract | entity for entity in entities[start : start + 10]],
        }
        text = yaml.dump(document, Dumper=_NoAliases, sort_keys=False)
        (folder / f"entities/Sales_Shop{start // 10}.yml").write_text(text)


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True
