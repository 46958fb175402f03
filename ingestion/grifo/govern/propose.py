"""The smallest YAML edit that answers a finding."""

import difflib
import math
from dataclasses import dataclass
from datetime import timedelta
from decimal import ROUND_CEILING, Context, Decimal
from pathlib import Path, PurePosixPath
from typing import Any, get_args

from grifo.audit.deletions import DELETED_SHARE
from grifo.audit.lost_rows import LIKE_A_CORRECTION
from grifo.config.entity import CLASSIFICATION_TAG, ColumnCheck
from grifo.config.project import Project, parse_project, read_config_files
from grifo.config.yaml_edit import editable_text, put, remove_item, replace_text
from grifo.config.yaml_text import KeyPath, YamlText
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.types import common_type, is_number
from grifo.govern.evidence import Evidence
from grifo.govern.history import FINDING_TRAILER
from grifo.journal.entries import Verdict
from grifo.ledger.catalog import public_name
from grifo.ledger.runbooks import finding_runbook
from grifo.run.freshness import age

MAX_NEW_VALUES = 20
MUTE_FOR = timedelta(days=30)
FURTHER_WAIT = 1.5


@dataclass(frozen=True)
class Proposal:
    """`after` equals `before` when the YAML already answers the finding."""

    file: str
    before: str
    after: str
    commit_message: str
    finding_id: str
    held_batch_id: str | None
    entity_to_replay: str | None = None

    @property
    def diff(self) -> str:
        old, new = self.before.splitlines(), self.after.splitlines()
        return "\n".join(difflib.unified_diff(old, new, f"a/{self.file}", f"b/{self.file}", lineterm=""))

    def write(self, root: Path) -> None:
        if self.diff:
            replace_text(root / self.file, self.after)


def propose(project: Project, evidence: Evidence) -> Proposal:
    """`project` is the folder's, since that is what the edit changes."""
    files = read_config_files(project.root)
    file = next(file for file in files if PurePosixPath(file).stem == evidence.entity.source.name)
    editor = _Editor(evidence, before := editable_text(files[file], file))
    subject = editor.answer()
    parse_project(project.root, project.environment, files | {file: editor.text.encode()})
    message = f"{subject} in {evidence.entity.id}\n\n{FINDING_TRAILER}: {evidence.id}"
    held = evidence.batch.id if evidence.batch and evidence.batch.status == "held" else None
    return Proposal(
        file,
        before,
        editor.text,
        message,
        finding_id=evidence.id,
        held_batch_id=held,
        entity_to_replay=evidence.entity.id if evidence.finding.type == "type_changed" else None,
    )


class _Editor:
    """Each answer edits `text`, and returns the start of a commit subject."""

    def __init__(self, evidence: Evidence, text: str) -> None:
        self.text = text
        self._evidence, self._finding, self._entity = evidence, evidence.finding, evidence.entity
        names = [entity["name"] for entity in YamlText(text.encode()).data["entities"]]
        self._at: KeyPath = ("entities", names.index(self._entity.name))
        self._columns = [column.name for column in self._entity.columns]

    def answer(self) -> str:
        finding, name = self._finding, self._finding.column or ""
        if public_name(self._evidence.journal.state, name) != name:
            raise self._no_edit(
                "The column's name is masked, since it may be a row value; --show-pii shows it. Declare it by hand, "
                "or say in 'format' that the file has no header."
            )
        match finding.type, finding.check:
            case "column_added", _:
                self._declare(name)
                return f"Declare {name}"
            case "pii_detected", _:
                declared = self._entity.column(name)
                column = self._declare(name)
                if declared and CLASSIFICATION_TAG not in declared.tags:
                    self._put((*column, "tags", CLASSIFICATION_TAG), "PII")
                return f"Tag {name} as PII"
            case "column_removed", _:
                return self._remove(name)
            case "type_changed", "source_type":
                return self._widen(name)
            case "table_added", _:
                file = f"entities/{self._entity.source.name}.yml"
                raise self._no_edit(f"`grifo discover SOURCE --update {file}` drafts the new tables.")
            case "source_differs", "keys_kept":
                self._put(("load", "mode"), "sync")
                return "Delete the keys that the source has lost"
            case "column_renamed", _:
                return self._map_rename(finding.previous_column or name)
            case "volume_out_of_range", check if check != DELETED_SHARE:
                key = "max_rows" if check == "max_rows" else "min_rows"
                self._put(("post_ingestion_tasks", "volume_check", key), str(int(finding.observed or 0)))
                return f"Move {key}"
            case "file_changed", check:
                self._put(("load", "on_change"), "replace" if check == LIKE_A_CORRECTION else "add")
                return "Say what a changed file means"
            case "duplicate_key", _:
                raise self._no_edit(
                    "Only you can tell whether 'primary_key' lacks a column, or 'on_duplicate_key: keep_last' is right."
                )
            case "contract_violation", _:
                return self._accept_violation()
            case "rows_rejected", "unparsed":
                self._put(("format", "tolerance"), self._observed_share())
                return "Tolerate unreadable records"
            case "distribution_shift" | "format_changed", check if name and check in get_args(ColumnCheck):
                return self._mute(name)
            case "freshness_breach", _:
                return self._allow_more_time()
        raise self._no_edit("It needs a decision about the data or the source.")

    def _put(self, path: KeyPath, value: Any) -> None:
        self.text = put(self.text, (*self._at, *path), value)

    def _declare(self, name: str) -> KeyPath:
        """With the type that Bronze has, so that no replay is needed. A contract must also name the key."""
        entry, state = self._evidence.entry, self._evidence.journal.state
        landed = {column.name: column for column in entry.landing.columns} if isinstance(entry, Verdict) else {}
        for new in dict.fromkeys((*self._entity.primary_key, name)):
            if new not in self._columns:
                column: dict[str, Any] = {"name": new}
                if (known := state.columns.get(new) or landed.get(new)) and known.type != "binary":
                    column["type"] = known.type
                if self._evidence.is_pii(new):
                    column["tags"] = {CLASSIFICATION_TAG: "PII"}
                self._put(("columns", len(self._columns)), column)
                self._columns.append(new)
        return "columns", self._columns.index(name)

    def _remove(self, name: str) -> str:
        entity = self._entity
        if name in (*entity.primary_key, entity.bronze_name(entity.load.cursor or "")) or self._columns == [name]:
            raise self._no_edit("The entity cannot do without this column. Choose another, or mend the source.")
        if name in self._columns:
            self.text = remove_item(self.text, (*self._at, "columns"), self._columns.index(name))
        return f"Remove {name}"

    def _widen(self, name: str) -> str:
        """To a type that holds the earlier values and the new ones. Bronze takes it on at a replay."""
        entry = self._evidence.entry
        assert isinstance(entry, Verdict)
        landed = next(column for column in entry.landing.columns if column.name == name)
        types = {landed.type, landed.source_type or landed.type}
        wider = "timestamp" if types == {"date", "timestamp"} else common_type(types)
        if wider == landed.type or not (wider in types or is_number(wider)):
            raise self._no_edit("The new type is no wider than the column's. Choose one, or release the batch.")
        self._put((*self._declare(name), "type"), wider)
        return f"Widen {name} to {wider}"

    def _mute(self, name: str) -> str:
        """One check for a while, since a column that is muted for good hides its next fault too."""
        check, batch, block = self._finding.check, self._evidence.batch, self._entity.checks.distribution_check
        assert batch
        if not block.mutes(name, check, batch.manifest.snapshot_date):
            until = max(batch.manifest.snapshot_date, clock.now().date()) + MUTE_FOR
            mute = {"column": name, "check": check, "until": until.isoformat()}
            self._put(("post_ingestion_tasks", "distribution_check", "mute", len(block.mute)), mute)
        return f"Mute the {check} check of {name}"

    def _allow_more_time(self) -> str:
        """An entity that is still late has waited longer than its finding says, and goes on waiting."""
        state, hours = self._evidence.journal.state, self._finding.observed or 0
        if self._evidence.id in state.open_findings and (waited := age(state)):
            hours = FURTHER_WAIT * waited / timedelta(hours=1)
        self._put(("freshness",), f"{math.floor(hours) + 1}h")
        return "Allow more time between batches"

    def _map_rename(self, name: str) -> str:
        column = self._declare(name)
        written = YamlText(self.text.encode()).data["entities"][self._at[1]]["columns"][column[1]]
        spellings = written.get("source_names") or []
        if self._finding.source_name not in spellings:
            self._put((*column, "source_names", len(spellings)), self._finding.source_name)
        return f"Map the new name of {name}"

    def _accept_violation(self) -> str:
        finding = self._finding
        if self._evidence.is_batch_rule:
            raise self._no_edit("A batch rule has no tolerance: mend the data, or the rule's expression.")
        rules = [rule.name for rule in self._entity.rules]
        if finding.check in rules:
            self._put(("rules", rules.index(finding.check), "tolerance"), self._observed_share())
            return f"Raise the tolerance of {finding.check}"
        if not (column := self._entity.column(finding.column or "")):
            raise self._no_edit("The YAML has no such column or rule.")
        at, kind = self._declare(column.name), finding.check.rpartition(".")[2]
        if kind == "distinct":
            key = "min_distinct" if (finding.observed or 0) < (finding.expected_low or 0) else "max_distinct"
            self._put((*at, key), str(int(finding.observed or 0)))
            return f"Move {key} of {column.name}"
        is_bound = kind in ("min", "max") and is_number(column.type or "")
        if (kind == "allowed_values" or is_bound) and not self._evidence.is_pii(column.name):
            values = [row["values"][0] for row in self._evidence.offending_values(MAX_NEW_VALUES + 1)[1]]
            if len(values) <= MAX_NEW_VALUES:
                if is_bound and values:
                    self._put((*at, kind), (min if kind == "min" else max)(values, key=Decimal))
                for index, value in enumerate(() if is_bound else sorted(values), len(column.allowed_values)):
                    self._put((*at, "allowed_values", index), value)
                return f"Widen {kind} of {column.name}"
        if column.tolerance < (finding.observed or 0):
            self._put((*at, "tolerance"), self._observed_share())
        return f"Raise the tolerance of {column.name}"

    def _observed_share(self) -> str:
        """Rounded up to two digits, so that the batch passes."""
        if (self._finding.observed or 0) > 0.5:
            raise self._no_edit("Most rows are at fault, and a tolerance that high would check nothing.")
        return f"{Context(2, ROUND_CEILING).create_decimal(repr(self._finding.observed)):f}"

    def _no_edit(self, why: str) -> GrifoError:
        help_at = f"See `grifo explain {self._evidence.id}` and runbook {finding_runbook(self._finding)}."
        return GrifoError(f"No YAML edit answers this finding. {why} {help_at}", code="no_proposal")
