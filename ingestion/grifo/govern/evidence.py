"""From a finding's id back to its journal entry, and to the rows behind it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from grifo.bronze.raw_rows import staged_batch
from grifo.config.entity import Entity
from grifo.config.pii import personal_columns
from grifo.config.project import Project
from grifo.core.engine import fetch_rows
from grifo.core.errors import UsageError
from grifo.core.scratch import process_folder
from grifo.core.sql import identifier, literal, parquet
from grifo.correct.decisions import MIN_PREFIX
from grifo.journal.entries import Notice, Verdict
from grifo.journal.log import Journal
from grifo.journal.open_findings import finding_id
from grifo.journal.records import Finding
from grifo.journal.state import Batch
from grifo.lake.control import Row, query_metadata
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.ledger.catalog import public_name
from grifo.stage.references import Keys


@dataclass(frozen=True)
class Evidence:
    id: str
    finding: Finding
    entry: Verdict | Notice
    entity: Entity
    journal: Journal
    bronze: Lakehouse
    keys: Keys

    @property
    def batch(self) -> Batch | None:
        return self.journal.state.batches[self.entry.batch_id] if isinstance(self.entry, Verdict) else None

    @property
    def is_batch_rule(self) -> bool:
        names = (rule.name for rule in self.entity.batch_rules)
        return self.finding.type == "contract_violation" and self.finding.check in names

    def is_pii(self, name: str) -> bool:
        """A column whose name may be a row value is taken for PII too."""
        state = self.journal.state
        is_masked = public_name(state, name) != name and not self.entity.column(name)
        return is_masked or bool(personal_columns(self.entity, [name], state.known_pii))

    def offending_values(self, limit: int) -> tuple[list[str], list[Row]]:
        """The columns at fault, and their commonest values there: `values`, `rows`, `file` and `first_row`.

        The raw files are read under the YAML as it is now, so a mended contract has no offenders.
        """
        finding, batch, state = self.finding, self.batch, self.journal.state
        is_typing = finding.type == "type_changed" or finding.check.endswith(".type")
        if not batch or self.is_batch_rule or not (is_typing or finding.type in ("contract_violation", "pii_detected")):
            return [], []
        with (
            tempfile.TemporaryDirectory(dir=process_folder()) as scratch,
            staged_batch(self.keys, self.entity, state, batch, Path(scratch)) as (connection, staged),
        ):
            check = next((check for check in staged.checks if check.name == finding.check), None)
            names = [finding.column] if finding.column else sorted(check.reads if check else ())
            names = [name for name in names or self.entity.primary_key if name in staged.tally.filled]
            if not names:
                return [], []
            texts = [f"coalesce(_rescued ->> {literal('/' + name)}, {identifier(name)}::varchar)" for name in names]
            if finding.type == "contract_violation" and not finding.check.endswith(".distinct"):
                at_fault = f"list_contains(string_split(_violations, ','), {literal(finding.check)})"
            elif is_typing and staged.tally.rescued.get(names[0]):
                at_fault = f"json_exists(_rescued, {literal('/' + names[0])})"
            else:
                at_fault = f"{texts[0]} is not null"
            sql = f"""
                select [{", ".join(texts)}] as "values", count(*) as "rows",
                    arg_min(_raw_file, _row_number) as file, min(_row_number) as first_row
                from {parquet(staged.file)} where {at_fault} group by all order by "rows" desc, first_row limit {limit}
            """
            return names, fetch_rows(connection, sql)


def find_evidence(project: Project, wanted: str) -> Evidence:
    """`wanted` is a finding's id, or a beginning of it that fits no other."""
    lake = Lake.of(project.root, project.environment)
    sql = "select distinct finding_id, entity_id, batch_id from records where starts_with(finding_id, lower(?))"
    found = query_metadata(lake.metadata, "control.findings", sql, wanted) if len(wanted) >= MIN_PREFIX else []
    if len(found) != 1:
        problem = "More than one finding begins with" if found else "There is no finding"
        raise UsageError(f"{problem} '{wanted}'. `grifo findings list --all` lists them.", code="no_finding")
    (row,) = found
    journals = ((entity, Journal.of(lake.bronze, entity)) for entity in project.entities)
    entity = next((entity for entity in project.entities if entity.id.lower() == row["entity_id"].lower()), None)
    entity = entity or next((one for one, its in journals if row["entity_id"] in its.state.former_ids), None)
    if not entity:
        raise UsageError(f"The finding is about {row['entity_id']}, which the YAML no longer has. Restore it first.")
    journal = Journal.of(lake.bronze, entity)
    batch = journal.state.batches.get(row["batch_id"])
    for position in reversed(batch.verdicts if batch else range(1, journal.state.position + 1)):
        if isinstance(entry := journal.entry(position), Verdict | Notice):
            for finding in entry.findings if isinstance(entry, Verdict) else filter(None, [entry.finding]):
                if finding_id(entry, finding) == row["finding_id"]:
                    keys = Keys(lake.bronze, project.entities)
                    return Evidence(row["finding_id"], finding, entry, entity, journal, lake.bronze, keys)
    raise UsageError("The journal does not have this finding. Check that --env names its environment.")
