"""An erasure, from the lake to the warehouse, and the search that ends it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grifo.api.runs import Result, started
from grifo.config.project import Project
from grifo.core.observer import Observer
from grifo.correct.erase.request import Removal, Request, check_request, erase, lift, rehearse
from grifo.govern.leftovers import Leftover, Search, other_environments
from grifo.warehouse.drop_silver import renew_silver
from grifo.warehouse.kinds import hash_key_of, warehouse_of

BEYOND_REACH = (
    "The source itself. Erase the person there.",
    "Backups, exports, Power BI's imported data, and the storage's own history.",
)
_FABRIC_HISTORY = (
    "The Warehouse's history, which keeps Silver's earlier rows for 30 days unless its retention was changed."
)


@dataclass(frozen=True)
class EraseResult(Result):
    """The receipt: what was `removed`, or with `is_dry_run` would be, and what is `not_reached`. It holds no value.

    `remaining` has each place where the closing search still found one. `exit_status` is then 3.
    """

    is_dry_run: bool
    removed: list[Removal]
    not_reached: list[str]
    remaining: list[Leftover]


def erase_everywhere(
    config: Project,
    observer: Observer,
    selector: str,
    column: str,
    values: Sequence[str],
    *,
    reason: str,
    anonymise: bool,
    dry_run: bool,
) -> EraseResult:
    entity, warehouse = config.entity(selector), warehouse_of(config.root, config.environment)
    values = [values] if isinstance(values, str) else list(map(str, values))
    request = Request(entity, column, values, reason, hash_key_of(config)(entity) or warehouse.hash_key(), anonymise)
    check_request(request)
    if dry_run:
        run_id, remarks, receipt = "", list[str](), rehearse(config, request)
    else:
        with started(config, "erase", observer) as run:
            receipt = erase(run, request)
            # Silver is built from the control rows.
            run.flush()
            receipt.removed.extend(Removal(entity_id, table) for entity_id, table in renew_silver(run, receipt.family))
        run_id, remarks = run.id, run.remarks
    if not any(line.rows or (line.files and line.place != "old versions") for line in receipt.removed):
        remarks.append(
            "No stored row has such a value. Check its spelling; later batches will still be checked for it."
        )
    not_reached, remaining = [*receipt.not_reached, *other_environments(config)], list[Leftover]()
    if receipt.is_erased:
        observer.step("Searching for what is left")
        search = Search(config, receipt.family, receipt.column, values, request.secret)
        remaining += search.other_entities() if dry_run else search.everywhere(run_id)
        not_reached += search.limits()
    else:
        remarks.append(f"'{receipt.column}' is not PII, so it keeps its values. To blank it too, tag it and run again.")
    if receipt.has_other_secret:
        remedy = (
            f"Some rows were hashed with another secret, and could not be searched. Put that secret in "
            f"{warehouse.hash_key_place}, erase again, and put today's back. If it is lost, set 'land: drop' and load."
        )
        remaining.append(Leftover(f"{entity.bronze_schema}.{entity.bronze_table}", receipt.column, None, remedy))
    status = 3 if remaining and not dry_run else 0
    beyond = [*BEYOND_REACH, *([_FABRIC_HISTORY] if config.environment.builds_on_fabric else [])]
    return EraseResult(run_id, status, remarks, dry_run, receipt.removed, [*not_reached, *beyond], remaining)


def lift_key(config: Project, observer: Observer, selector: str, key: Mapping[str, str], reason: str) -> Result:
    entity = config.entity(selector)
    with started(config, "erase --lift", observer) as run:
        lift(run, entity, {name: str(value) for name, value in key.items()}, reason)
    again = (
        f"Later rows with this key land. To read those that were left out: `grifo ingest {entity.id} --full-refresh`."
    )
    return Result(run.id, 0, [*run.remarks, again])
