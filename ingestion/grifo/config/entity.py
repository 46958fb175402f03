"""An entity as its YAML declares it."""

from datetime import date, timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from grifo.config.connection import Pagination, SourceConnection
from grifo.config.file_format import FileFormat
from grifo.config.schema import NOT_A_KEY, REQUIRED, DateFormat, Positive, TextOrEmpty, Timezone, choice
from grifo.config.source_types import SOURCE_TYPES
from grifo.core.names import snake_case, snake_case_with_marks, stable_id

Action = Literal["warn", "quarantine", "fail"]

CLASSIFICATION_TAG = "security.classification"
SENSITIVITY_TAG = "security.sensitivity"
OWNER_TAG = "governance.data_owner"


def says_pii(tags: dict[str, str]) -> bool:
    return tags.get(CLASSIFICATION_TAG, "").upper() == "PII"


class Clean(Struct, frozen=True, omit_defaults=True):
    trim: bool = False
    case: Literal["lower", "upper"] | None = None
    map: dict[str, TextOrEmpty] = {}


class Column(Struct, frozen=True, omit_defaults=True):
    """`name` is the Bronze name, in snake_case. `tags` are the column's own: `Entity.tags_of` adds inherited ones."""

    name: str
    type: Annotated[str, "column_type()"] | None = None
    source_names: tuple[str, ...] = ()
    path: str | None = None
    formats: tuple[DateFormat, ...] = ()
    description: str | None = None
    unit: str | None = None
    tags: dict[str, str] = {}
    required: bool = False
    unique: bool = False
    min: str | None = None
    max: str | None = None
    allowed_values: tuple[TextOrEmpty, ...] = ()
    pattern: str | None = None
    min_length: int | None = None
    max_length: int | None = None
    max_age: timedelta | None = None
    min_distinct: int | None = None
    max_distinct: int | None = None
    references: str | None = None
    tolerance: float = 0.0
    silver: Literal["keep", "hash", "drop"] | None = None
    clean: Clean | None = None
    land: Literal["hash", "drop"] | None = None


class Rule(Struct, frozen=True, omit_defaults=True):
    name: str
    expression: str
    description: str | None = None
    tolerance: float = 0.0


class BatchRule(Struct, frozen=True, omit_defaults=True):
    name: str
    expression: str
    description: str | None = None


class Deletes(Struct, frozen=True, omit_defaults=True):
    """How a delta source tells of a deletion: by lacking the key, or by a row for which `when` is true."""

    scan_every: timedelta | None = None
    when: str | None = None


class Load(Struct, frozen=True, omit_defaults=True):
    """`cursor` keeps the YAML's spelling, since a source is queried by it."""

    mode: Literal["append", "snapshot", "delta", "sync"] = "append"
    cursor: str | None = None
    lookback: Annotated[int | timedelta, "lookback()"] | None = None
    start: str | None = None
    parameter: str | None = None
    compare_every: Annotated[timedelta, "interval()"] | None = None
    deletes: Deletes | None = None
    on_change: Literal["add", "replace"] | None = None
    on_duplicate_key: Literal["keep_last"] | None = None


class VolumeCheck(Struct, frozen=True, omit_defaults=True):
    enabled: bool = True
    min_rows: int | None = None
    max_rows: int | None = None
    action: Action = "quarantine"


class SchemaCapture(Struct, frozen=True, omit_defaults=True):
    """With no `breaking` action, a breaking change holds a batch only where the contract declares the column."""

    enabled: bool = True
    additive: Action = "warn"
    breaking: Action | None = None


class ContractCheck(Struct, frozen=True, omit_defaults=True):
    action: Action = "quarantine"


# The checks that compare a column with its history.
ColumnCheck = Literal[
    "apparent_type",
    "case",
    "category_mix",
    "copied_column",
    "date_format",
    "fractions",
    "length",
    "magnitude",
    "negatives",
    "new_categories",
    "null_rate",
    "number_format",
    "padding",
    "range",
    "repeated_values",
    "segment_rows",
    "spelling",
    "spread",
    "variety",
    "zeros",
]


class Mute(Struct, frozen=True, omit_defaults=True):
    """Without `check` it mutes every check of the column. `until` is the last day whose data it covers."""

    column: str
    check: ColumnCheck | None = None
    until: date | None = None


class DistributionCheck(Struct, frozen=True, omit_defaults=True):
    """With no `action`, each finding has that of its level. With no `segments`, Grifo chooses them."""

    enabled: bool = True
    action: Action | None = None
    sensitivity: Literal["low", "normal", "high"] = "normal"
    mute: tuple[str | Mute, ...] = ()
    segments: tuple[str, ...] | None = None

    def mutes(self, column: str | None, check: str, day: date) -> bool:
        mutes = (Mute(one) if isinstance(one, str) else one for one in self.mute)
        return column is not None and any(
            snake_case(one.column) == snake_case(column) and one.check in (None, check) and day <= (one.until or day)
            for one in mutes
        )


class PiiCheck(Struct, frozen=True, omit_defaults=True):
    enabled: bool = True
    action: Action = "warn"


class Checks(Struct, frozen=True, omit_defaults=True):
    volume_check: VolumeCheck = VolumeCheck()
    schema_capture: SchemaCapture = SchemaCapture()
    contract_check: ContractCheck = ContractCheck()
    distribution_check: DistributionCheck = DistributionCheck()
    pii_check: PiiCheck = PiiCheck()


class Source(Struct, frozen=True, omit_defaults=True):
    """One YAML file. `name` is the file's, without its ending: `Domain_Source` or `Domain_Source_CC`."""

    name: Annotated[str, NOT_A_KEY]
    source_type: Annotated[str, choice(SOURCE_TYPES), REQUIRED] = "file"
    connection: SourceConnection = SourceConnection()
    # It has no effect. Every file that `discover` drafted has it.
    template_version: Literal["1", "2"] = "1"

    @property
    def domain(self) -> str:
        return self.name.split("_")[0]

    @property
    def system(self) -> str:
        return self.name.split("_")[1]

    @property
    def country(self) -> str | None:
        return next(iter(self.name.split("_")[2:]), None)


class Entity(Struct, frozen=True, omit_defaults=True):
    """`tags` include the file's. `primary_key` holds Bronze names. `parent_entity` is the one that `parent` names.

    `holds_pii` are the columns that contain a field which is tagged as PII.
    `max_value_bytes` is the longest value that the environment's Silver can hold, if it has a limit.
    """

    name: str
    source: Annotated[Source, NOT_A_KEY]
    description: str | None = None
    tags: dict[str, str] = {}
    renamed_from: str | None = None
    path: str | None = None
    format: FileFormat = FileFormat()
    batch: Literal["per_file", "per_run"] = "per_file"
    snapshot_date_from: DateFormat | None = None
    table: str | None = None
    query: str | None = None
    endpoint: str | None = None
    method: Literal["GET", "POST"] = "GET"
    body: Any = None
    function: str | None = None
    topic: str | None = None
    max_messages: Positive | None = None
    params: dict[str, Any] = {}
    parent: str | None = None
    parent_entity: "Annotated[Entity | None, NOT_A_KEY]" = None
    records: str | None = None
    pagination: Pagination | None = None
    timezone: Timezone = "UTC"
    load: Load = Load()
    primary_key: tuple[str, ...] = ()
    history: bool = False
    freshness: timedelta | None = None
    columns: tuple[Column, ...] = ()
    rules: tuple[Rule, ...] = ()
    batch_rules: tuple[BatchRule, ...] = ()
    checks: Checks = msgspec.field(default=Checks(), name="post_ingestion_tasks")
    holds_pii: Annotated[tuple[str, ...], NOT_A_KEY] = ()
    max_value_bytes: Annotated[int | None, NOT_A_KEY] = None

    @property
    def id(self) -> str:
        return f"{self.source.name}.{self.name}"

    @property
    def former(self) -> "Entity | None":
        """Only the names of the entity that `renamed_from` means. Without a file's name, that is of the same file."""
        file, _, name = (self.renamed_from or "").rpartition(".")
        return Entity(name, Source(file or self.source.name)) if name else None

    @property
    def bronze_schema(self) -> str:
        return self.source.name.lower()

    @property
    def bronze_table(self) -> str:
        return snake_case(self.name)

    @property
    def has_deletions(self) -> bool:
        """A database can also respell a text key, whose old spelling must then leave Silver."""
        key = [self.column(name) or Column(name) for name in self.primary_key]
        may_respell = self.source.source_type == "relational" and any(c.type in (None, "string") for c in key)
        return bool(self.load.deletes) or self.load.mode == "sync" or (self.load.mode == "delta" and may_respell)

    @property
    def config_hash(self) -> str:
        """Changes with the meaning of the entity's YAML, and not with its comments or layout."""
        declared = msgspec.structs.replace(self, max_value_bytes=None)
        return stable_id(msgspec.json.encode(declared, order="deterministic").decode())

    @property
    def selector_names(self) -> tuple[str, ...]:
        source = self.source
        table = f"{self.bronze_schema}.{self.bronze_table}"
        return table, self.id, self.name, source.name, "_".join(source.name.split("_")[:2]), source.domain

    @property
    def landed_columns(self) -> list[Column]:
        """Those with `land`, and a child's copies of such a key of its parent, which come hashed from then on."""
        parent = self.parent_entity
        keys = (column for column in parent.columns if column.name in parent.primary_key) if parent else ()
        copies = (msgspec.structs.replace(key, name=f"parent_{key.name}", source_names=()) for key in keys)
        return [column for column in (*self.columns, *copies) if column.land]

    @property
    def land_mark(self) -> str:
        """Changes when `land` has other stored values to apply to."""
        landed = sorted((column.name, column.land, column.source_names) for column in self.landed_columns)
        return stable_id(landed) if landed else ""

    def matches(self, selector: str) -> bool:
        return any(fnmatchcase(name.lower(), selector.lower()) for name in self.selector_names)

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def bronze_name(self, spelling: str) -> str:
        """The Bronze column that a name in the YAML, such as a cursor's, stands for."""
        name = snake_case_with_marks(spelling)
        by_alias = (column.name for column in self.columns if name in map(snake_case_with_marks, column.source_names))
        return name if self.column(name) else next(by_alias, name)

    def tags_of(self, column_name: str) -> dict[str, str]:
        column = self.column(column_name)
        return self.tags | (column.tags if column else {})
