"""An erasure, from the lake to the warehouse."""

from collections.abc import Sequence
from dataclasses import dataclass

from grifo.api.runs import Result, started
from grifo.config.project import Project
from grifo.core.observer import Observer
from grifo.correct.erase.request import Removal, Request, check_request, erase, rehearse
from grifo.warehouse.drop_silver import renew_silver
from grifo.warehouse.kinds import hash_key_of

BEYOND_REACH = (
    "Other entities, and the source itself. Erase the person in each.",
    "Marts, until their next build, and incremental marts and dbt snapshots, until a full refresh.",
    "Backups, exports, Power BI's imported data, and the storage's or the Warehouse's own history.",
)


@dataclass(frozen=True)
class EraseResult(Result):
    """The receipt: what was `removed`, or with `is_dry_run` would be, and what is `not_reached`. It holds no value."""

    is_dry_run: bool
    removed: list[Removal]
    not_reached: list[str]


def erase_everywhere(
    config: Project,
    observer: Observer,
    selector: str,
    column: str,
    values: Sequence[str],
    *,
    reason: str,
    dry_run: bool,
) -> EraseResult:
    request = Request(
        config.entity(selector), column, [values] if isinstance(values, str) else list(map(str, values)), reason
    )
    check_request(request)
    if dry_run:
        run_id, remarks, receipt = "", list[str](), rehearse(config, hash_key_of(config), request)
    else:
        with started(config, "erase", observer) as run:
            receipt = erase(run, request)
            # Silver is built from the control rows.
            run.flush()
            for entity_id, table in renew_silver(run, config.with_descendants([request.entity])):
                receipt.removed.append(Removal(entity_id, table))
        run_id, remarks = run.id, run.remarks
    if not any(line.rows or (line.files and line.place != "old versions") for line in receipt.removed):
        remarks.append(
            "No stored row has such a value. Check its spelling; later deliveries are screened all the same."
        )
    return EraseResult(run_id, 0, remarks, dry_run, receipt.removed, [*receipt.not_reached, *BEYOND_REACH])
