"""Daily files of made-up orders, for the tests that need a history."""

import csv
import io
import json
import random
from datetime import date, timedelta

MONDAY = date(2024, 1, 1)


def orders(day, count=300, **columns):
    """One day's rows. Each keyword replaces or adds a column, as a function of the clean row and a generator."""
    rng = random.Random(day)
    rows = []
    for number in range(count):
        row = {
            "order_id": 100_000 + 5_000 * day + number,
            "customer_id": None if rng.random() < 0.001 else f"C{rng.randrange(10_000, 99_999)}",
            "amount": f"{rng.lognormvariate(2.5, 0.5):.2f}",
            "status": "active" if rng.random() < 0.9 else "inactive",
        }
        rows.append(row | {name: make(row, rng) for name, make in columns.items()})
    return rows


def usual(days=10, **options):
    return [orders(day, **options) for day in range(days)]


def day_of(number):
    return MONDAY + timedelta(number)


def deliver(project, name, days, *, first=0, ending="csv", **entity):
    """Declares the entity Shop_<name>.Orders, and writes a file for each day's rows."""
    project.declare(f"Shop_{name}", path=f"{name}/*.{ending}", snapshot_date_from="%Y-%m-%d", **entity)
    for number, rows in enumerate(days, first):
        text = io.StringIO()
        if ending == "json":
            json.dump(rows, text)
        else:
            writer = csv.DictWriter(text, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        project.write(f"{name}/{day_of(number)}.{ending}", text.getvalue())


def findings_by_feed(project):
    """For each name given to `deliver`, its rows of control.findings in order, each with its `day`."""
    found = {}
    query = f"select *, snapshot_date - date '{MONDAY}' as day from control.findings order by day, column_name"
    for row in project.sql(query):
        found.setdefault(row["entity_id"].removeprefix("Shop_").removesuffix(".Orders"), []).append(row)
    return found


def told(findings):
    return [(row["day"], row["column_name"], row["check_name"]) for row in findings]
