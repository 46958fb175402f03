"""The control and catalog tables, and the lineage columns of Bronze.

Each table is declared here once. Its Arrow schema derives from that, and `make references` writes its dbt source and
its part of docs/tables.md. The first column is an id derived from what the row records.
"""

from datetime import date, datetime
from typing import Annotated, Any, ClassVar, get_args

FORMAT_VERSION = 1

# The lineage column that only an entity with `deletes` has.
IS_DELETED = "_is_deleted"

LINEAGE_COLUMNS = {
    "_run_id": "string",
    "_batch_id": "string",
    "_batch_seq": "integer",
    "_publish_seq": "integer",
    "_generation": "integer",
    "_snapshot_date": "date",
    "_load_date_utc": "timestamp",
    "_raw_file": "string",
    "_source_key": "string",
    "_row_number": "integer",
    "_rescued": "string",
    "_violations": "string",
}

_TYPES = {str: "string", int: "integer", float: "float", bool: "boolean", date: "date", datetime: "timestamp"}

RecordId = Annotated[str, "Derives from what the row records"]
RunId = Annotated[str, "The run"]
EntityId = Annotated[str, "The entity, such as `Sales_Shop.Orders`"]
BatchId = Annotated[str, "The batch"]
SnapshotDate = Annotated[date, "The data's day"]
ColumnName = Annotated[str, "As in Bronze, or `_masked_1` and so on for a name that may be a row value"]
CommitHash = Annotated[str, "The commit that held the YAML"]
ConfigHash = Annotated[str, "Changes with the meaning of an entity's YAML"]
_STAMP = {
    "format_version": Annotated[int, "The format of the row, now 1"],
    "load_date_utc": Annotated[datetime, "When the row was written"],
}
# These mean the same wherever they stand.
COMMON = (RecordId, RunId, EntityId, BatchId, SnapshotDate, ColumnName, CommitHash, ConfigHash, *_STAMP.values())

FileName = Annotated[str, "The YAML file's name, and its parts"]
Period = Annotated[datetime, "When it began and ended"]
ExpectedRows = Annotated[int, "The expected size, from `volume_check` or else from history"]
InBronze = Annotated[int, "As in Bronze"]
Why = Annotated[str, "Who decided, and why"]
AuditNumber = Annotated[int, "A recheck or an erasure has a higher one, and replaces the audit before it"]
AuditedAt = Annotated[datetime, "When"]
VersionNumber = Annotated[int, "The highest is current"]
ValidFrom = Annotated[datetime, "When this version began"]
FromYaml = Annotated[str, "From the YAML"]


class Table:
    """A run writes the tables in the order in which they are declared."""

    name: ClassVar[str]

    def __init_subclass__(cls, name: str) -> None:
        cls.name = name

    @classmethod
    def columns(cls) -> dict[str, Any]:
        return cls.__annotations__ | _STAMP


class PipelineLog(Table, name="control.pipeline_log"):
    """One row for each run and YAML file, and one with no file for a run's tasks."""

    record_id: RecordId
    run_id: RunId
    config_file: FileName
    domain: FileName
    source: FileName
    country: FileName
    status: Annotated[str, "`succeeded`, `quarantined`, `failed`, `skipped` or `interrupted`"]
    command: Annotated[str, "What ran"]
    environment: Annotated[str, "Where it ran"]
    config_version: Annotated[str, "Changes with any of the YAML"]
    commit_hash: CommitHash
    message: Annotated[str, "Why it did not succeed"]
    started_at: Period
    ended_at: Period
    row_count: Annotated[int, "The rows that landed"]


class ActivityLog(Table, name="control.activity_log"):
    """One row for each attempt at a batch, a task or a dbt node."""

    record_id: RecordId
    run_id: RunId
    batch_id: BatchId
    entity_id: EntityId
    task_name: Annotated[str, "The task or the dbt node"]
    layer: Annotated[str, "`bronze`, the task's layer, or the node's schema"]
    activity: Annotated[str, "`load`, `release`, `recheck`, `replay`, `task`, `model`, `test` or `seed`"]
    status: Annotated[
        str,
        "Of a batch: `published`, `quarantined`, `failed`, `skipped` or `no_change`. "
        "Otherwise `succeeded`, `failed`, `warned` or `skipped`",
    ]
    error_code: Annotated[str, "Why it did not succeed, in Grifo's words"]
    message: Annotated[str, "Why it did not succeed, in Grifo's words"]
    runbook_ref: Annotated[str, "Where to turn"]
    config_hash: ConfigHash
    commit_hash: CommitHash
    snapshot_date: SnapshotDate
    started_at: Period
    ended_at: Period
    attempt: Annotated[int, "1, and higher for each retry"]
    duration_ms: Annotated[int, "How long it took"]
    rows_read: Annotated[int, "`rows_landed + rows_rejected + rows_skipped + rows_held`"]
    rows_landed: Annotated[int, "Published"]
    rows_held: Annotated[int, "Parsed, and not published by this attempt. A release is a row of its own"]
    rows_rejected: Annotated[int, "Could not be parsed"]
    rows_skipped: Annotated[int, "Taken by an earlier batch, or set aside as no data"]
    rows_invalid: Annotated[int, "Rows with `_violations`, or those that a failed dbt test returned"]
    rows_duplicate_key: Annotated[int, "Rows beyond the first of their key"]
    rows_processed: Annotated[int, "Of Bronze and Silver, and of other models where the engine reports them"]
    rows_inserted: Annotated[int, "Of Bronze and Silver"]
    rows_updated: Annotated[int, "Of Bronze and Silver"]
    expected_rows_min: ExpectedRows
    expected_rows_max: ExpectedRows


class Findings(Table, name="control.findings"):
    """One row for each finding. Its numbers are counts, shares and factors, and never a value."""

    finding_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    finding_type: Annotated[
        str,
        "`column_added`, `column_removed`, `column_renamed`, `type_changed`, `format_changed`, `volume_out_of_range`, "
        "`contract_violation`, `distribution_shift`, `pii_detected`, `rows_rejected`, `duplicate_delivery`, "
        "`duplicate_key`, `file_changed`, `source_differs`, `table_added`, `freshness_breach` or `load_failed`",
    ]
    check_name: Annotated[str, "Which check"]
    column_name: ColumnName
    source_name: Annotated[str, "The source's spelling of the column"]
    previous_source_name: Annotated[str, "Its spelling before a rename"]
    severity: Annotated[str, "`error` if it stops the batch, `info` if it is additive or only noted, else `warning`"]
    drift_class: Annotated[str, "`additive`, `breaking` or `silent`"]
    action: Annotated[str, "`warn`, `quarantine` or `fail`"]
    message: Annotated[str, "The finding in plain words"]
    runbook_ref: Annotated[str, "Where to turn"]
    snapshot_date: SnapshotDate
    found_at: Annotated[datetime, "When"]
    affected_rows: Annotated[int, "How many rows it is about"]
    observed: Annotated[float, "What was measured"]
    expected_low: Annotated[float, "The range that was expected"]
    expected_high: Annotated[float, "The range that was expected"]
    confidence: Annotated[float, "From 0 to 1"]
    segment_column: Annotated[str, "The column in one of whose segments it lies. Never the label"]


class FindingStates(Table, name="control.finding_states"):
    """One row for each time that a finding was opened or closed. A commit that closes one is in `yaml_changes`."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    finding_id: Annotated[str, "The finding"]
    incident_id: Annotated[str, "Shared by findings with one cause. Null in a row that closes"]
    outcome: Annotated[str, "`expected`, `fixed` or `false-alarm`. Null in a row that opens"]
    closed_by: Annotated[
        str,
        "`person`, `release`, `discard`, `retraction`, `recheck`, `redelivery`, `recovery`, `withdrawal`, `yaml` or "
        "`removal`",
    ]
    reason: Why
    actor: Why
    event_at: Annotated[datetime, "When"]
    version_number: VersionNumber


class Quarantine(Table, name="control.quarantine"):
    """One row for each hold, release and discard."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    status: Annotated[str, "`held`, `released` or `discarded`"]
    reason: Why
    actor: Why
    finding_id: Annotated[str, "The finding that held it"]
    snapshot_date: SnapshotDate
    event_at: Annotated[datetime, "When"]
    row_count: Annotated[int, "The batch's size"]
    expected_rows_min: ExpectedRows
    expected_rows_max: ExpectedRows


class Corrections(Table, name="control.corrections"):
    """One row for each time that something was taken back. A rename also has one for each held batch."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    action: Annotated[str, "`retract`, `full_refresh`, `delete`, `erase`, `screen`, `lift`, `rename` or `drop`"]
    reason: Why
    actor: Why
    previous_entity_id: Annotated[str, "The entity's id before a rename"]
    snapshot_date: SnapshotDate
    event_at: Annotated[datetime, "When"]
    row_count: Annotated[int, "The rows that it took out, or carried over"]


class Reconciliations(Table, name="control.reconciliations"):
    """One row for each comparison of an entity's current rows with its source."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    status: Annotated[str, "`equal`; `repaired` if all that differed was published; else `differs`"]
    started_by: Annotated[str, "`load` or `reconcile`"]
    compared_by: Annotated[str, "`values` if every row was read, or `hashes` if only those whose hashes differed"]
    compared_at: Annotated[datetime, "When its run began"]
    source_rows: Annotated[int, "The source's rows"]
    missing_keys: Annotated[int, "Keys that only the source had"]
    changed_keys: Annotated[int, "Keys whose values differed"]
    extra_keys: Annotated[int, "Keys that the source lacked"]
    unrepaired_keys: Annotated[int, "Keys that still differed afterwards"]


class SchedulerLocks(Table, name="control.scheduler_locks"):
    """One row for each acquire, release and takeover of a lock."""

    record_id: RecordId
    lock_key: Annotated[str, "The entity"]
    run_id: RunId
    event: Annotated[str, "`acquire`, `release` or `takeover`"]
    reason: Annotated[str, "Why it was released or taken over"]
    previous_run_id: Annotated[str, "Whose lease was taken over"]
    host: Annotated[str, "Where the run is"]
    actor: Annotated[str, "Who started it"]
    event_at: Annotated[datetime, "When"]
    lease_number: Annotated[int, "Rises with each lease of the key"]


class ColumnProfiles(Table, name="control.column_profiles"):
    """One row for each audit and column. The counts are exact."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    column_name: ColumnName
    data_type: Annotated[str, "In Bronze"]
    snapshot_date: SnapshotDate
    audited_at: AuditedAt
    audit_number: AuditNumber
    row_count: Annotated[int, "The batch's size"]
    null_count: Annotated[int, "A rescued value is not among the nulls"]
    rescued_count: Annotated[int, "Values that did not fit the type"]
    distinct_count: Annotated[int, "Different values"]
    invalid_count: Annotated[int, "Values that broke any of the column's checks"]
    is_key: Annotated[bool, "Whether it is in the primary key"]
    duplicate_key_count: Annotated[int, "The batch's rows beyond the first of their key"]


class CheckResults(Table, name="control.check_results"):
    """One row for each audit and check."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    check_name: Annotated[str, "As in `_violations`"]
    check_type: Annotated[str, "Its kind, such as `min` or `rule`"]
    column_name: ColumnName
    status: Annotated[str, "`passed`, `tolerated` or `failed`"]
    snapshot_date: SnapshotDate
    audited_at: AuditedAt
    audit_number: AuditNumber
    rows_checked: Annotated[int, "The batch's size"]
    rows_failed: Annotated[int, "Rows that broke it"]
    tolerance: Annotated[float, "The share that may"]


class Publications(Table, name="control.publications"):
    """One row for each published batch, source file and generation."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    source_key: Annotated[str, "As in Bronze"]
    snapshot_date: SnapshotDate
    published_at: Annotated[datetime, "When"]
    batch_seq: InBronze
    publish_seq: InBronze
    generation: InBronze
    row_count: Annotated[int, "The file's rows"]


class Entities(Table, name="catalog.entities"):
    """One row for each version of an entity."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    config_file: FileName
    domain: FileName
    source: FileName
    country: FileName
    entity_name: FromYaml
    bronze_schema: Annotated[str, "Its Bronze table"]
    bronze_table: Annotated[str, "Its Bronze table"]
    source_type: FromYaml
    load_mode: FromYaml
    primary_key: FromYaml
    description: FromYaml
    data_owner: FromYaml
    sensitivity: FromYaml
    tags: Annotated[str, "All its tags, as JSON"]
    config_hash: ConfigHash
    commit_hash: CommitHash
    valid_from: ValidFrom
    version_number: VersionNumber
    freshness_seconds: Annotated[int, "From the YAML"]
    has_contract: Annotated[bool, "Whether it declares columns"]
    is_active: Annotated[bool, "False once the YAML no longer has it"]


class Columns(Table, name="catalog.columns"):
    """One row for each version of a column. A held batch adds only the columns that seem to hold PII."""

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    batch_id: BatchId
    column_name: ColumnName
    source_name: Annotated[str, "As in the newest published batch"]
    data_type: Annotated[str, "In Bronze"]
    source_type: Annotated[str, "As the source states it"]
    pii_classification: Annotated[
        str,
        "`PII` (tagged or detected), another value of the tag, `none` (declared, with only a sensitivity) or "
        "`unclassified`; null for a masked name whose column now shows under its real one",
    ]
    pii_kind: Annotated[str, "What was detected"]
    sensitivity: FromYaml
    data_owner: FromYaml
    description: FromYaml
    unit: FromYaml
    snapshot_date: SnapshotDate
    valid_from: ValidFrom
    version_number: VersionNumber
    ordinal_position: Annotated[int, "As in the newest published batch"]
    is_present: Annotated[bool, "As in the newest published batch"]
    is_declared: Annotated[bool, "From the YAML"]
    is_key: Annotated[bool, "From the YAML"]
    is_required: Annotated[bool, "From the YAML"]
    is_classified: Annotated[bool, "Whether it [counts towards coverage](yaml.md#tags)"]
    masked_name: Annotated[str, "What earlier rows call the column, if its name was [masked](column-names.md)"]


class ConfigFiles(Table, name="catalog.config_files"):
    """One row for each deployed file."""

    record_id: RecordId
    environment: Annotated[str, "Where it was deployed"]
    config_version: Annotated[str, "Changes with any of the YAML"]
    config_file: Annotated[str, "The file's name"]
    file_hash: Annotated[str, "Changes with its text"]
    commit_hash: CommitHash
    deployed_by: Annotated[str, "Who deployed it"]
    deployed_at: Annotated[datetime, "When"]
    commit_number: Annotated[int, "The commit's depth in history"]


class YamlChanges(Table, name="catalog.yaml_changes"):
    """One row for each YAML key that a git commit changed."""

    record_id: RecordId
    commit_hash: CommitHash
    author: Annotated[str, "Of the commit"]
    config_file: Annotated[str, "The file's name"]
    previous_config_file: Annotated[str, "Its name before a rename"]
    entity_id: EntityId
    column_name: ColumnName
    key_path: Annotated[str, "Such as `columns.amount.min`. Null when a whole file or entity changed"]
    key_name: Annotated[str, "The last part of the path"]
    old_value: Annotated[str, "The key's value before and after"]
    new_value: Annotated[str, "The key's value before and after"]
    change_type: Annotated[str, "`created`, `modified`, `renamed` or `deleted`"]
    finding_id: Annotated[str, "From the commit's trailer"]
    committed_at: Annotated[datetime, "The author's time"]
    commit_number: Annotated[int, "The commit's depth in history"]


# Written last, so that Silver never takes in a batch before the PII that was found in it is on record.
class Deliveries(Table, name="control.deliveries"):
    """Which published files count, and in what order. Silver follows it.

    A file gets a new row when its standing changes. Its current row has the table's highest `generation`, and then the
    highest `version_number`.
    """

    record_id: RecordId
    run_id: RunId
    entity_id: EntityId
    bronze_table: Annotated[str, "As in Bronze"]
    batch_id: BatchId
    source_key: Annotated[str, "As in Bronze"]
    file_key: Annotated[str, "The MD5 of Bronze's `_raw_file`, whose text stays out of these tables"]
    status: Annotated[
        str,
        "`current` or `superseded`. `fallback` is an earlier snapshot that may hold the last valid row of a rejected "
        "key. `replaced` is from before a full refresh, `retracted` has left Bronze, and `deletions` has deleted keys",
    ]
    cursor_kind: Annotated[str, "Whether the cursor was read as a `number` or a `time`"]
    is_compared: Annotated[bool, "Whether a comparison found its rows. They then win over any earlier cursor"]
    extracted_at: Annotated[datetime, "When the file was read"]
    replaced_at: Annotated[datetime, "The time of the changed file or the full refresh that took its place"]
    version_number: VersionNumber
    batch_seq: InBronze
    publish_seq: InBronze
    generation: InBronze
    batch_order: Annotated[int, "The higher is the newer"]
    file_number: Annotated[int, "The higher is the newer"]
    row_count: Annotated[int, "The file's rows. The pages of one answer are counted with the first"]
    batch_invalid_count: Annotated[int, "The rows of the whole batch that break the contract"]
    fingerprint: Annotated[int, "Changes when Silver must read the file again, or let its rows go"]


METADATA_TABLES = {
    table.name: {name: _TYPES[get_args(column)[0]] for name, column in table.columns().items()}
    for table in Table.__subclasses__()
}
