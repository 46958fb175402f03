"""The notebook that runs Grifo on Fabric, and the graph that it hands to runMultiple."""

import json
import shlex

from grifo.config.environment import Environment
from grifo.config.project import Project
from grifo.config.tasks import SILVER
from grifo.fabric.api import Json

NAME = "Grifo"
SPARK_NAME = "GrifoSpark"
BUNDLE_PLACEHOLDER = "abfss://set-by-parameter.yml"
# The newest kernel that Fabric offers for a Python notebook.
PYTHON = "3.12"
TICK_MINUTES = 10

# runMultiple's own limit is 90 seconds for a cell, and here one cell is a whole load.
CELL_SECONDS = 12 * 60 * 60

_PARAMETERS = f'''\
# What follows `grifo` on a command line, such as "tick", "doctor" or "run Sales". "fan-out" runs the whole graph
# through runMultiple.
command = "tick"

# Written by `grifo deploy`: the project, and the release of Grifo that deployed it.
bundle = "{BUNDLE_PLACEHOLDER}"
'''

_CODE = """\
import importlib.util
import tempfile
import zipimport

import notebookutils

with tempfile.TemporaryDirectory() as folder:
    archive = f"{folder}/bundle.zip"
    if not notebookutils.fs.exists(bundle):
        raise RuntimeError(f"{bundle} does not exist. Run `grifo deploy` for this environment.")
    notebookutils.fs.cp(bundle, f"file:{archive}")
    spec = zipimport.zipimporter(archive).find_spec("kernel")
    kernel = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(kernel)
    result = kernel.main(notebookutils, archive, globals())

notebookutils.notebook.exit(result)
"""


_SPARK_PARAMETERS = f'''\
# What follows `grifo` on a command line, such as "tick", "doctor" or "run Sales".
command = "tick"

# Written by `grifo deploy`. Grifo itself comes from the workspace's default Spark environment.
bundle = "{BUNDLE_PLACEHOLDER}"
'''


def notebook_source() -> str:
    """In the format that Fabric keeps in git. The kernel is plain Python, since nothing here needs Spark."""
    kernel = {"name": "jupyter", "jupyter_kernel_name": f"python{PYTHON}"}
    return _source(kernel, language_group="jupyter_python", parameters=_PARAMETERS, code=_CODE)


def spark_notebook_source() -> str:
    code = _CODE.replace("import notebookutils\n", "import notebookutils\n\nimport grifo.cli\n")
    code = code.replace("kernel.main(", "kernel.main_on_spark(").replace("globals())", "globals(), grifo.cli.main)")
    return _source(
        {"name": "synapse_pyspark"}, language_group="synapse_pyspark", parameters=_SPARK_PARAMETERS, code=code
    )


def schedules() -> Json:
    """Off, until parameter.yml turns it on for an environment. Fabric calls a fixed interval Cron."""
    period = {"startDateTime": "2026-01-01T00:00:00", "endDateTime": "2099-12-31T23:59:00", "localTimeZoneId": "UTC"}
    every = {"type": "Cron", "interval": TICK_MINUTES, **period}
    return {"schedules": [{"enabled": False, "jobType": "Execute", "configuration": every}]}


def ticking_notebook(environment: Environment) -> str | None:
    if environment.builds_on_fabric and not environment.read_only:
        return SPARK_NAME if environment.executor.type == "spark" else NAME
    return None


def _source(kernel: Json, *, language_group: str, parameters: str, code: str) -> str:
    language = _metadata({"language": "python", "language_group": language_group})
    cells = [_block("PARAMETERS CELL", parameters), language, _block("CELL", code), language]
    return "\n".join(["# Fabric notebook source\n", _metadata({"kernel_info": kernel, "dependencies": {}}), *cells])


def run_multiple_graph(project: Project) -> Json:
    """An activity for each YAML file, and a last one for Silver, the tasks and Gold.

    runMultiple skips whatever follows a failure, and Gold must run. So a load's activity ends well, with the entities
    that failed as its exit value. The last activity tries those again, and skips only what depends on them.
    """
    files = sorted({entity.source.name for entity in project.entities})
    loads = [_activity(file, ["ingest", f"{file}.*"], {"reports_failures": True}) for file in files]
    failures: Json = {f"failed_{index}": f"@activity('{file}').exitValue()" for index, file in enumerate(files)}
    build = _activity("build", ["run", SILVER, *(task.name for task in project.tasks)], failures)
    return {"activities": [*loads, build | {"dependencies": files}], "timeoutInSeconds": 2 * CELL_SECONDS}


def _activity(name: str, command: list[str], parameters: Json) -> Json:
    arguments = {"command": shlex.join(command), **parameters}
    return {"name": name, "path": NAME, "timeoutPerCellInSeconds": CELL_SECONDS, "args": arguments}


def _block(kind: str, text: str) -> str:
    return f"# {kind} {'*' * 20}\n\n{text}"


def _metadata(content: Json) -> str:
    return _block("METADATA", "".join(f"# META {line}\n" for line in json.dumps(content, indent=2).splitlines()))
