"""Tries what an environment's runs will rely on. It loads nothing, and runs no task."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import msgspec

from grifo.access.redaction import redact
from grifo.access.secrets import resolve
from grifo.config.entity import Entity
from grifo.config.git import git_text, resolve_commit
from grifo.config.project import Project, config_version
from grifo.config.scalars import REFERENCE
from grifo.core.errors import Advice, GrifoError
from grifo.core.names import stable_id
from grifo.core.wording import counted
from grifo.fabric import checks as fabric
from grifo.fabric.notebook import ticking_notebook
from grifo.govern.deploy import current_deployment
from grifo.lake.lakehouse import Lake, Lakehouse, ReadOnlyError
from grifo.run.failure import as_grifo_error
from grifo.transform.silver import stale_silver
from grifo.transform.silver_files import model_names, silver_entities
from grifo.warehouse.base import Warehouse
from grifo.warehouse.build_log import is_hashed
from grifo.warehouse.builds import built_in_turn
from grifo.warehouse.kinds import warehouse_of

RIVAL_WRITERS = 8
# Above the 5 MB from which clients upload in blocks.
LARGE_BYTES = 6 * 2**20

# A seed, a model with a contract, an incremental model that reads the lake, and their tests.
# By their full names, since the project may have models that are called the same.
_SMALL_MODELS = "+grifo.gold.dim_countries grifo.staging.control.stg_control__pipeline_log"
_SMALL_BUILD = ["--select", _SMALL_MODELS, "--indirect-selection", "cautious"]


@dataclass(frozen=True)
class _Check:
    name: str
    run: Callable[[], str]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Diagnosis:
    """`status` is ok, warning, failed or skipped. `detail` is what a server or a driver said, with secrets hidden."""

    check: str
    status: str
    message: str
    detail: str | None = None


def diagnose(project: Project, notify: Callable[[str], None]) -> list[Diagnosis]:
    found: dict[str, Diagnosis] = {}
    for check in _checks(project):
        notify(f"Checking: {check.name}")
        unmet = [name for name in check.needs if name in found and found[name].status in ("failed", "skipped")]
        found[check.name] = Diagnosis(check.name, "skipped", f"It needs '{unmet[0]}'.") if unmet else _try(check)
    return list(found.values())


def _try(check: _Check) -> Diagnosis:
    try:
        return Diagnosis(check.name, "ok", check.run())
    except ReadOnlyError:
        return Diagnosis(check.name, "skipped", "It writes a probe, and the environment is read-only.")
    except Advice as advice:
        return Diagnosis(check.name, "warning", str(advice), advice.detail or None)
    except GrifoError as error:
        return Diagnosis(check.name, "failed", str(error), error.detail or None)
    except Exception as raised:
        cause = as_grifo_error(raised)
        message = f"An unexpected {type(raised).__name__} stopped it." if cause.code == "unexpected" else cause.message
        return Diagnosis(check.name, "failed", message, redact(raised))


def _checks(project: Project) -> Iterator[_Check]:
    environment = project.environment
    lake, settings = Lake.of(project.root, environment), environment.fabric
    storage = ("bronze storage", "metadata storage")
    yield _Check("secrets", partial(_secrets, project))
    yield _Check("silver models", partial(_silver_models, project))
    yield _Check("git history", partial(_git_history, project))
    if settings or any(task.item_id for task in project.tasks):
        yield _Check("sign-in", partial(fabric.check_workspace, environment))
    yield _Check(storage[0], partial(_storage, lake.bronze))
    yield _Check(storage[1], partial(_storage, lake.metadata))
    if settings or environment.config == "deployed":
        yield _Check("deployment", partial(_deployment, project, lake), storage)
    if environment.executor.type == "spark":
        yield _Check("spark", partial(_spark, project, lake), storage)
    warehouse = warehouse_of(project.root, environment)
    yield from (_Check(*check) for check in warehouse.checks(project))
    if any(map(is_hashed, project.entities)):
        yield _Check("hash key", partial(_hash_key, warehouse), ("warehouse",))
    if environment.builds_on_fabric and any(map(_needs_key, project.entities)):
        yield _Check("hash key readers", partial(fabric.check_key_readers, environment), ("warehouse",))
    yield _Check("dbt build", partial(_small_build, project), (*storage, "endpoint sync", "warehouse"))
    if environment.builds_on_fabric:
        yield _Check("silver build", partial(_silver_build, project, lake), ("dbt build", "silver models", "hash key"))
    if ticking_notebook(environment):
        yield _Check("schedule", partial(fabric.check_schedule, project), ("sign-in",))
    if any(task.item_id for task in project.tasks):
        yield _Check("task items", partial(fabric.check_task_items, project), ("sign-in",))
    if settings and settings.kql_database:
        yield _Check("eventhouse", partial(fabric.check_eventhouse, environment), ("sign-in",))
    if settings and settings.semantic_model:
        yield _Check("semantic model", partial(fabric.check_semantic_model, environment), ("sign-in",))
        yield _Check("gold in onelake", partial(fabric.check_publishing, project), ("dbt build",))


def _secrets(project: Project) -> str:
    sources = [(entity.source, entity.params, entity.body) for entity in project.entities]
    settings = msgspec.json.encode([project.environment, sources]).decode()
    references = sorted({found[0] for found in REFERENCE.finditer(settings)})
    faults = []
    for reference in references:
        try:
            resolve(reference, project.environment.credential)
        except GrifoError as error:
            faults.append(error.message)
    if faults:
        raise GrifoError(" ".join(dict.fromkeys(faults)))
    return f"Resolved {counted(len(references), 'reference')}."


def _silver_models(project: Project) -> str:
    if stale := stale_silver(project):
        raise GrifoError("It does not match the YAML. Run `grifo generate`.", place=str(stale[0]))
    return "They match the YAML."


def _git_history(project: Project) -> str:
    if project.environment.config == "deployed" and not resolve_commit(project.root):
        return "`grifo deploy` records it, where there is git."
    if not resolve_commit(project.root):
        raise Advice("There is no commit, so changes to the YAML are not recorded. Run `git init`, and commit.")
    if git_text(project.root, "rev-parse", "--is-shallow-repository") == "true":
        raise Advice("The clone is shallow, so older changes are not recorded. Run `git fetch --unshallow`.")
    return "It is whole."


def _storage(lakehouse: Lakehouse) -> str:
    """The journal, the locks and Delta's commits all rest on put-if-absent. Retention rests on deletes."""
    key = f"Files/doctor/{uuid.uuid4().hex}"
    lakehouse.keys("Files/doctor")
    if lakehouse.read_only:
        return "It can be listed. The environment is read-only, so no write was tried."
    with ThreadPoolExecutor(RIVAL_WRITERS) as pool:
        won = list(pool.map(lambda rival: lakehouse.write_once(key, b"%d" % rival), range(RIVAL_WRITERS)))
    kept = lakehouse.read(key)
    try:
        lakehouse.write(key, bytes(LARGE_BYTES))
        replaced = lakehouse.read(key)
    finally:
        lakehouse.delete(key)
    if sum(won) != 1 or kept != b"%d" % won.index(True):
        raise GrifoError(
            f"{sum(won)} of {RIVAL_WRITERS} writers were told that they had created one object, so runs beside each "
            "other could lose or double a batch. Use storage that honours If-None-Match.",
            place=lakehouse.location,
        )
    if replaced != bytes(LARGE_BYTES):
        raise GrifoError(
            f"An object of {LARGE_BYTES >> 20} MB did not replace a smaller one, as a long journal's checkpoint must. "
            "Check the URL, and any proxy on the way to it.",
            place=lakehouse.location,
        )
    if lakehouse.read(key) is not None:
        raise GrifoError(
            "An object was still there after storage had accepted its deletion, so expired raw files would stay. "
            "Check the URL, and any proxy on the way to it.",
            place=lakehouse.location,
        )
    return f"Of {RIVAL_WRITERS} writers of one object, exactly one won. It was replaced by a large one, and deleted."


def _spark(project: Project, lake: Lake) -> str:
    lake.bronze.check_writable()
    from grifo.load.spark.session import check_executors, spark_context

    with spark_context(project.environment.executor.master) as context:
        check_executors(context, project, lake.bronze, project.entities, run_id=uuid.uuid4().hex)
    return "Its executors have this release of Grifo, and reach the lake and the local sources."


def _deployment(project: Project, lake: Lake) -> str:
    environment = project.environment
    remedy = f"Run `grifo deploy --env {environment.name}`."
    deployment = current_deployment(lake.metadata, environment)
    if not deployment and environment.config == "deployed":
        raise GrifoError(f"Nothing is deployed. {remedy}")
    if not deployment or (environment.fabric and not fabric.has_bundle(project)):
        raise Advice(f"The notebook has no project to run. {remedy}")
    return f"Number {deployment.number} stands, from {deployment.deployed_at:%Y-%m-%d %H:%M} UTC."


def _hash_key(warehouse: Warehouse) -> str:
    if not warehouse.hash_key():
        raise GrifoError(f"`silver: hash` needs a key. Set {warehouse.hash_key_place} to a long random secret.")
    return "It is set."


def _needs_key(entity: Entity) -> bool:
    return is_hashed(entity) or any(column.land == "hash" for column in entity.columns)


def _silver_build(project: Project, lake: Lake) -> str:
    """Rejects, since they are few, and a full refresh, since a table that is up to date would be left alone."""
    if not (entity := next((one for one in silver_entities(project.entities) if not one.parent_entity), None)):
        raise Advice("No entity has 'columns', so there is no Silver model to try.")
    deployed = project.environment.config == "deployed" and current_deployment(lake.metadata, project.environment)
    if deployed and config_version(deployed.files) != project.config_version:
        raise Advice("This folder's YAML is not what is deployed, so its Silver was not tried. Run `grifo deploy`.")
    rejects = model_names(entity)[1]
    selection = ["--select", rejects, "--full-refresh", "--indirect-selection", "cautious"]
    with built_in_turn(project, selection, stable_id(uuid.uuid4()), lambda line: None, reads_bronze=True) as ran:
        if not ran.succeeded:
            raise GrifoError(ran.message or "")
    return f"Built and tested {rejects} from Bronze."


def _small_build(project: Project) -> str:
    with built_in_turn(project, _SMALL_BUILD, stable_id(uuid.uuid4()), lambda line: None, reads_bronze=False) as ran:
        if not ran.succeeded:
            raise GrifoError(ran.message or "")
    return "Built and tested gold.dim_countries and one staging model."
