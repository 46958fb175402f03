"""The findings about a source as a whole: rows that Silver cannot follow, and tables that nothing reads."""

import shlex
from collections.abc import Mapping

from grifo.core.names import stable_id
from grifo.core.wording import counted
from grifo.journal.entries import Compared, Listed
from grifo.journal.records import Finding

_NAMED_TABLES = 5
# By the remedy that a comparison gave the keys.
_REASONS = {
    "land": "Not landed yet: {}. The next load lands them, or `grifo reconcile {entity} --repair`.",
    "delete": "Not deleted yet: {}. The next comparison deletes them, or `grifo reconcile {entity} --repair`.",
    "held": "In a held batch: {}. `grifo quarantine list` shows it.",
    "rejected": "Among the rejects: {}. Mend the rows at the source, or the contract.",
    "kept": "The source no longer has {} of Silver's. To delete them, set 'mode: sync' under 'load'.",
    "declined": "In a discarded or retracted batch: {}. `grifo reconcile {entity} --repair` offers them again.",
}


def reasons_left(entity_id: str, left: Mapping[str, int]) -> dict[str, str]:
    return {
        cause: text.format(counted(left[cause], "key"), entity=shlex.quote(entity_id))
        for cause, text in _REASONS.items()
        if cause in left
    }


def difference_finding(entity_id: str, compared: Compared | None) -> Finding | None:
    """A held batch and a rejected row have their own findings, and so are left out."""
    left = {cause: keys for cause, keys in (compared.left if compared else {}).items() if cause in ("kept", "declined")}
    if not left:
        return None
    reasons = reasons_left(entity_id, left)
    check = f"keys_{'_and_'.join(reasons)}"
    return Finding("source_differs", check, " ".join(reasons.values()), affected_rows=sum(left.values()))


def new_table_finding(listed: Listed | None) -> Finding | None:
    if not (listed and listed.new):
        return None
    names = ", ".join(listed.new[:_NAMED_TABLES]) + " …" * (len(listed.new) > _NAMED_TABLES)
    message = (
        f"The database has {counted(len(listed.new), 'new table')} that no entity reads: {names}. "
        "`grifo discover SOURCE --update FILE` adds what is new."
    )
    return Finding("table_added", f"tables_{stable_id(*listed.new)[:8]}", message, drift_class="additive")
