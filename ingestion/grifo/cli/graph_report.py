"""How `run` and `tick` end: a line for each step, and advice."""

import sys
from typing import NoReturn

from grifo.api.runs import RunResult
from grifo.cli.output import report
from grifo.cli.progress import remark
from grifo.cli.summary import advise

_SHOWN = ("step", "layer", "status", "seconds", "rows_landed")
_COLUMNS = ("run_id", *_SHOWN, "type", "started_at", "ended_at", "message")


def end_with_steps(result: RunResult, output_format: str, log_format: str, *, idle: str) -> NoReturn:
    rows = [
        vars(done)
        | {"run_id": result.run_id, "step": done.step.name, "type": done.step.type, "layer": done.step.layer}
        | {"seconds": round((done.ended_at - done.started_at).total_seconds(), 1), "rows_landed": done.rows}
        for done in result.steps
    ]
    remark(log_format, *result.remarks)
    report(rows, output_format, _COLUMNS, table_columns=_SHOWN, or_else="")
    if log_format == "text":
        advise(result.outcomes)
    tasks = (done for done in result.steps if done.message and not done.step.entity)
    remark(log_format, *(f"{task.step.name} ({task.status}): {task.message}" for task in tasks))
    if not all(done.is_whole for done in result.steps):
        remark(log_format, "Once that is mended: grifo run --resume")
    remark(log_format, *result.unsent_alerts, *([] if rows else [idle]))
    sys.exit(result.exit_status)
