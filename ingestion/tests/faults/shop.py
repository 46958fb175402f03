"""A project whose right state is known at every moment, and the check that it has that state."""

import shutil
from collections import Counter
from copy import deepcopy

from grifo.lake.control import query_metadata
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import open_leases
from grifo.lake.tables import METADATA_TABLES
from support.workspace import load_project


class Shop:
    def __init__(self, project):
        self.project = project
        self.files = {}
        self._next_id = 0
        checks = {"volume_check": {"min_rows": 2}, "distribution_check": {"enabled": False}}
        columns = [{"name": "id", "type": "integer", "required": True}]
        project.yaml("_scheduler.yml", "retry_policy: {backoff: 0s}")
        project.declare(columns=columns, primary_key=["id"], post_ingestion_tasks=checks)

    @property
    def lake(self):
        return self.project.root / "lake"

    def copy_to(self, root):
        shutil.copytree(self.project.root, root)
        twin = deepcopy(self)
        twin.project.root = root
        return twin

    def load_hold_and_release(self):
        self.deliver()
        name = self.deliver(rows=1)
        self.project.ingest(expect=3)
        self.project.grifo("quarantine", "release", self.held_batch(name), "--reason", "Checked.")
        self.files[name]["fate"] = "released"

    def deliver(self, rows=3, extra_column=None):
        """A file of one row is held."""
        ids = range(self._next_id, self._next_id + rows)
        self._next_id += rows
        name = f"data/{len(self.files):05d}.csv"
        header, tail = (f"id,{extra_column}", ",x") if extra_column else ("id", "")
        self.project.write(name, "\n".join([header, *(f"{n}{tail}" for n in ids)]) + "\n")
        self.files[name] = {"ids": list(ids), "fate": "published" if rows > 1 else "held"}
        return name

    def held_batch(self, name):
        held = self.project.grifo("quarantine", "list", "--format", "json").rows
        return next((row["batch_id"] for row in held if row["source"] == name), None)

    def check_bronze(self):
        landed = [file for file in self.files.values() if file["fate"] in ("published", "released")]
        bronze = self.project.sql("select id, _batch_id, _generation from sales_shop.orders order by id")
        assert [row["id"] for row in bronze] == [n for file in landed for n in file["ids"]]
        return bronze

    def check(self):
        """No row is lost or doubled, and the control tables tell the whole story, once."""
        project = load_project(self.project.root)
        lake = Lake.of(project.root, project.environment)
        tables = {name: query_metadata(lake.metadata, name, "from records") for name in METADATA_TABLES}
        for name, rows in tables.items():
            ids = [next(iter(row.values())) for row in rows]
            assert len(ids) == len(set(ids)), f"{name} has a row twice"

        fates = Counter(file["fate"] for file in self.files.values())
        bronze = self.check_bronze()
        sizes = Counter(row["_batch_id"] for row in bronze)
        published = [row for row in tables["control.activity_log"] if row["status"] == "published"]
        retracted = Counter(
            {row["batch_id"]: row["row_count"] for row in tables["control.corrections"] if row["action"] == "retract"}
        )
        assert len(retracted) == fates["retracted"]
        assert sorted((row["batch_id"], row["rows_landed"]) for row in published) == sorted((sizes + retracted).items())
        files = sorted(tables["control.deliveries"], key=lambda row: (row["generation"], row["version_number"]))
        assert +Counter({row["batch_id"]: row["row_count"] for row in files}) == sizes
        (generation,) = {row["_generation"] for row in bronze}
        assert generation == max(row["generation"] for row in tables["control.publications"])
        current = [row for row in tables["control.publications"] if row["generation"] == generation]
        assert {row["batch_id"]: row["row_count"] for row in current if row["batch_id"] not in retracted} == sizes

        ever_held = len(self.files) - fates["published"] - fates["retracted"]
        events = Counter(row["status"] for row in tables["control.quarantine"])
        assert events == Counter(held=ever_held, released=fates["released"], discarded=fates["discarded"])
        assert sum(row["check_name"] == "min_rows" for row in tables["control.findings"]) == ever_held
        assert sum(row["column_name"] == "id" for row in tables["control.column_profiles"]) == len(self.files)
        assert len({row["batch_id"] for row in tables["control.check_results"]}) == len(self.files)
        stored = {name for name in self.project.sql("from sales_shop.orders limit 1")[0] if not name.startswith("_")}
        assert {row["column_name"] for row in tables["catalog.columns"]} >= stored
        runs = {row["run_id"] for row in tables["control.pipeline_log"]}
        assert runs >= {row["run_id"] for row in published}
        assert not [lease for lease in open_leases(lake.bronze) if not lease.key.startswith("_")]
        assert not list(self.project.root.glob("lake/bronze/.scratch/*"))
