"""A year of control rows: one real day of 500 entities, repeated under other ids and dates."""

from deltalake import DeltaTable, write_deltalake

from grifo.core.engine import open_database


class History:
    def __init__(self, folder):
        tables = sorted(folder.glob("lake/metadata/Tables/control/*"))
        self._day = {path: DeltaTable(path).to_pyarrow_dataset().to_table() for path in tables}

    def add_days(self, first, last):
        """Days are counted from the real one."""
        connection = open_database()
        for path, day in self._day.items():
            connection.register("one_day", day)
            columns = ", ".join(f"{_moved(field)} as {field.name}" for field in day.schema)
            rows = connection.sql(f"select {columns} from range({first}, {last + 1}) as days (shift), one_day")
            write_deltalake(path, rows.to_arrow_reader(), mode="append")


def _moved(field):
    name = field.name
    if name.endswith("_id") and name != "entity_id":
        return f"'a' || left(md5({name} || shift), 15)"
    if name == "snapshot_date":
        return f"{name} + shift::int"
    if name in ("lease_number", "batch_seq", "publish_seq"):
        return f"{name} + shift + 1000"
    return f"{name} + to_days(shift::int)" if str(field.type).startswith("timestamp") else name
