"""The columns of the control and catalog tables, and the lineage columns of Bronze.

The first column of each table is an id derived from what the row records. A killed run can leave a row written twice,
and both copies have the same id.
"""

FORMAT_VERSION = 1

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


def _table(strings: str, **by_type: str) -> dict[str, str]:
    columns = dict.fromkeys(strings.split(), "string")
    for data_type, names in by_type.items():
        columns |= dict.fromkeys(names.split(), data_type)
    return columns | {"format_version": "integer", "load_date_utc": "timestamp"}


METADATA_TABLES = {
    "control.pipeline_log": _table(
        "record_id run_id config_file domain source country status command environment config_version commit_hash "
        "message",
        timestamp="started_at ended_at",
        integer="row_count",
    ),
    "control.activity_log": _table(
        "record_id run_id batch_id entity_id task_name layer activity status error_code message runbook_ref "
        "config_hash commit_hash",
        date="snapshot_date",
        timestamp="started_at ended_at",
        integer="attempt duration_ms rows_read rows_landed rows_held rows_rejected rows_skipped rows_invalid "
        "rows_duplicate_key rows_processed rows_inserted rows_updated expected_rows_min expected_rows_max",
    ),
    "control.findings": _table(
        "finding_id run_id entity_id batch_id finding_type check_name column_name source_name previous_source_name "
        "severity drift_class action message runbook_ref",
        date="snapshot_date",
        timestamp="found_at",
        integer="affected_rows",
        float="observed expected_low expected_high confidence",
    ),
    "control.quarantine": _table(
        "record_id run_id entity_id batch_id status reason actor finding_id",
        date="snapshot_date",
        timestamp="event_at",
        integer="row_count expected_rows_min expected_rows_max",
    ),
    "control.scheduler_locks": _table(
        "record_id lock_key run_id event reason previous_run_id host actor",
        timestamp="event_at",
        integer="lease_number",
    ),
    "control.column_profiles": _table(
        "record_id run_id entity_id batch_id column_name data_type",
        date="snapshot_date",
        timestamp="audited_at",
        integer="audit_number row_count null_count rescued_count distinct_count invalid_count",
        boolean="is_key",
    ),
    "control.check_results": _table(
        "record_id run_id entity_id batch_id check_name check_type column_name status",
        date="snapshot_date",
        timestamp="audited_at",
        integer="audit_number rows_checked rows_failed",
        float="tolerance",
    ),
    "control.publications": _table(
        "record_id run_id entity_id batch_id source_key",
        date="snapshot_date",
        timestamp="published_at",
        integer="batch_seq publish_seq generation row_count",
    ),
    "catalog.entities": _table(
        "record_id run_id entity_id config_file domain source country entity_name bronze_schema bronze_table "
        "source_type load_mode primary_key description data_owner sensitivity tags config_hash commit_hash",
        timestamp="valid_from",
        integer="version_number freshness_seconds",
        boolean="has_contract is_active",
    ),
    "catalog.columns": _table(
        "record_id run_id entity_id batch_id column_name source_name data_type source_type pii_classification "
        "pii_kind sensitivity data_owner description unit",
        date="snapshot_date",
        timestamp="valid_from",
        integer="version_number ordinal_position",
        boolean="is_present is_declared is_key is_required is_classified",
    ),
    "catalog.config_files": _table(
        "record_id environment config_version config_file file_hash commit_hash deployed_by",
        timestamp="deployed_at",
    ),
    "catalog.yaml_changes": _table(
        "record_id commit_hash author config_file previous_config_file entity_id column_name key_path key_name "
        "old_value new_value change_type finding_id",
        timestamp="committed_at",
        integer="commit_number",
    ),
    # Written last, so that Silver never takes in a batch before the PII that was found in it is on record.
    "control.deliveries": _table(
        "record_id run_id entity_id bronze_table batch_id source_key file_key status cursor_kind",
        timestamp="extracted_at",
        integer="version_number batch_seq publish_seq generation batch_order file_number row_count "
        "batch_invalid_count fingerprint",
    ),
}
