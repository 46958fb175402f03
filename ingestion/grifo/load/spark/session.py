"""Finds or starts Spark, and makes sure that its executors can do a run's loads."""

import glob
import io
import os
import re
import sys
import threading
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from grifo.access.lending import lend
from grifo.access.redaction import redact
from grifo.config.entity import Entity
from grifo.config.environment import PROJECT_FILE
from grifo.config.project import Project
from grifo.core.errors import GrifoError, UsageError
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.load.spark import task as spark_task

try:
    from pyspark import SparkConf, SparkContext
except ImportError:
    raise UsageError("'executor: {type: spark}' needs an extra: pip install 'grifo[spark]'.") from None

T = TypeVar("T")

STARTUP_SECONDS = 600
MAX_CODE_BYTES = 100 * 2**20
_NOT_CODE = ("__pycache__", "dbt_packages", "node_modules", "target", "logs")
_SAME_RELEASE = "Install the driver's release of Grifo on every executor, for the same version of Python."


@contextmanager
def spark_context(master: str | None) -> Iterator[Any]:
    """A session that was there is used as it is, and left running."""
    if context := SparkContext._active_spark_context:
        yield context
        return
    # spark-submit sets this variable, and names the master itself.
    if not master and "PYSPARK_GATEWAY_PORT" not in os.environ:
        message = "There is no Spark session. Give 'executor' a 'master', or run in a Spark notebook or spark-submit."
        raise UsageError(message, place=PROJECT_FILE)
    settings = SparkConf(loadDefaults=False).setAppName("grifo").set("spark.log.level", "ERROR")
    if master:
        settings.setMaster(master)
    if master and master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        context = SparkContext(conf=settings.set("spark.ui.showConsoleProgress", "false"))
    except Exception as error:
        message = "Spark did not start. Check 'master', and that Java 17 or later is installed."
        raise GrifoError(message, code="no_spark", detail=redact(error)) from None
    try:
        yield context
    finally:
        context.stop()


def run_job(context: Any, work: Callable[[], T], *, group: str, title: str, tasks: int = 1) -> list[T]:
    """Only calls that every release of Spark has."""
    context.setJobGroup(group, title, interruptOnCancel=True)
    try:
        return list(context.parallelize(range(tasks), tasks).map(lambda _: work()).collect())
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
        context.setJobDescription(None)


def check_executors(context: Any, project: Project, bronze: Lakehouse, entities: Sequence[Entity], run_id: str) -> None:
    """One task for each core looks for an object that the driver wrote, and for a file of each local source."""
    key, loan = f"Files/doctor/{run_id}", lend(None, project.environment.credential)
    paths: dict[str, Entity] = {}
    for entity in entities:
        # A folder that the driver cannot read is left to the entity's own load.
        with suppress(OSError):
            paths |= {str(path): entity} if (path := _sample_path(project.root, entity)) else {}
    names, bare = list(paths), Project(project.root, project.environment, entities=(), config_version="")
    bronze.write(key, b"probe", durable=False)
    give_up = threading.Timer(STARTUP_SECONDS, context.cancelJobGroup, [run_id])
    give_up.start()
    try:
        sights = run_job(
            context,
            lambda: spark_task.look(bare, loan, key, names),
            group=run_id,
            title="Grifo: check the executors",
            tasks=context.defaultParallelism,
        )
    except Exception as error:
        message = f"Spark's executors could not run Grifo. {_SAME_RELEASE}"
        if give_up.finished.is_set():
            message = f"No Spark executor was free within {STARTUP_SECONDS} seconds. Check the cluster, and run again."
        raise GrifoError(message, code="no_spark", detail=redact(error)) from None
    finally:
        give_up.cancel()
        bronze.delete(key)
    if {sight.release for sight in sights} != {spark_task.release()}:
        raise UsageError(f"An executor has another release of Grifo. {_SAME_RELEASE}")
    remedy = "Use an abfss:// or s3:// URL, or a folder that every machine mounts at this path. Nothing was loaded."
    for sight in sights:
        if sight.lake_fault:
            raise UsageError(f"An executor cannot reach the lake. {sight.lake_fault} {remedy}", place=bronze.location)
        # A file may have been taken away since the driver saw it.
        if lost := next((name for name in sight.missing_paths if Path(name).exists()), None):
            raise UsageError(f"An executor cannot reach the source of {paths[lost].id}. {remedy}", place=lost)


def _sample_path(root: Path, entity: Entity) -> Path | None:
    """A file, where there is one: an executor may have an empty folder of the same name."""
    url = entity.source.connection.url or ""
    pattern = url.removeprefix("sqlite:///") if url.startswith("sqlite:///") else entity.path
    if not pattern or "://" in pattern:
        return None
    path = root / Path(pattern.replace("\\", "/")).expanduser()
    if path.is_dir():
        return next(path.iterdir(), path)
    matches = glob.iglob(os.path.expanduser(pattern), root_dir=root, recursive=True)  # noqa: PTH111, PTH207
    if found := next(matches, None):
        return root / found
    archive = next((parent for parent in (path, *path.parents) if parent.is_file()), None)
    folder = root / Path(re.split(r"[^/]*[*?[]", pattern)[0]).expanduser()
    return archive or (folder if folder.exists() else None)


def packed_code(project: Project, lake: Lake, entities: Sequence[Entity]) -> bytes:
    """Each Python file of the project, and every file of a package that a `function` names."""
    packages = {re.split("[.:]", entity.function)[0] for entity in entities if entity.function}
    packed, size = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for folder, folders, names in os.walk(project.root) if packages else ():
            if "pyvenv.cfg" in names or Path(folder).resolve() in (lake.bronze.folder, lake.metadata.folder):
                folders.clear()
                continue
            folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_CODE]
            for file in (Path(folder, name) for name in names if not name.startswith(".")):
                relative = file.relative_to(project.root)
                if (file.suffix == ".py" or relative.parts[0] in packages) and file.is_file():
                    if (size := size + file.stat().st_size) > MAX_CODE_BYTES:
                        message = "The Python sources exceed 100 MB. Move data out of their package."
                        raise UsageError(message, place=relative.parts[0])
                    archive.write(file, relative)
    return packed.getvalue()
