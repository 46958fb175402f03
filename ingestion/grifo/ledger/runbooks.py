"""The page of docs/runbooks that deals with each finding and failure."""

from grifo.journal.records import Finding

TASK_RUNBOOK = "OPS-TASK-01"

_BY_FINDING_TYPE = {
    **dict.fromkeys(
        ("column_added", "column_removed", "column_renamed", "type_changed", "format_changed"), "CFG-SCHEMA-01"
    ),
    "volume_out_of_range": "CFG-THRESHOLD-01",
    "contract_violation": "CFG-CONTRACT-01",
    "distribution_shift": "DQ-SHIFT-01",
    "rows_rejected": "DQ-REJECT-01",
    "duplicate_delivery": "DQ-DUPLICATE-01",
    **dict.fromkeys(("duplicate_key", "file_changed"), "DQ-LOSS-01"),
    "table_added": "CFG-SCHEMA-01",
    "source_differs": "DQ-SOURCE-01",
    "pii_detected": "GOV-PII-01",
    "freshness_breach": "OPS-FRESH-01",
}
_BY_ERROR_CODE = {
    **dict.fromkeys(("renamed", "unstated_rename", "rename_refused"), "CFG-ENTITY-01"),
    "table_damaged": "OPS-DAMAGE-01",
    "journal_damaged": "OPS-DAMAGE-01",
    "needs_replay": "OPS-REPLAY-01",
    **dict.fromkeys(("empty_source", "topic_replaced"), "OPS-REFRESH-01"),
    "not_published": "DQ-RETRACT-01",
    **dict.fromkeys(("land_column_missing", "hash_changed", "no_hash_key"), "GOV-ERASE-01"),
    "locked": "OPS-LOCK-01",
    "superseded": "OPS-LOCK-01",
}


def finding_runbook(finding: Finding) -> str:
    if (finding.type, finding.check) == ("volume_out_of_range", "deleted_share"):
        return "DQ-DELETE-01"
    if (finding.type, finding.check) == ("volume_out_of_range", "expired_offsets"):
        return "OPS-REFRESH-01"
    if (finding.type, finding.check) == ("rows_rejected", "erased_key"):
        return "GOV-ERASE-01"
    return _BY_FINDING_TYPE.get(finding.type) or error_runbook(finding.check)


def error_runbook(code: str) -> str:
    return _BY_ERROR_CODE.get(code, "OPS-LOAD-01")
