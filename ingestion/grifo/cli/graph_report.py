"""How `run` and `tick` end: alerts, a line for each step, and advice."""

from grifo.cli.output import report
from grifo.cli.progress import remark
from grifo.cli.summary import advise
from grifo.load.run import Run
from grifo.operate.alerts import send_alerts
from grifo.operate.execute import Result, exit_status

_SHOWN = ("step", "layer", "status", "seconds", "rows_landed")
_COLUMNS = ("run_id", *_SHOWN, "type", "started_at", "ended_at", "message")


def conclude(run: Run, results: list[Result], output_format: str, log_format: str) -> int:
    """Returns the exit status."""
    tasks = [result for result in results if not result.step.entity]
    remarks = [f"{task.step.name} ({task.status}): {task.message}" for task in tasks if task.message]
    if not all(result.is_whole for result in results):
        remarks.append("Once that is mended: grifo run --resume")
    remarks += send_alerts(run, {task.step.name: (task.status, task.message) for task in tasks})
    rows = [
        vars(result)
        | {"run_id": run.id, "step": result.step.name, "type": result.step.type, "layer": result.step.layer}
        | {"seconds": round((result.ended_at - result.started_at).total_seconds(), 1), "rows_landed": result.rows}
        for result in results
    ]
    for text in run.remarks:
        remark(text, log_format)
    if rows or output_format != "table":
        report(rows, output_format, _COLUMNS, table_columns=_SHOWN)
    if log_format == "text":
        advise(run.outcomes)
    for text in filter(None, [*remarks, None if results else "Nothing is due."]):
        remark(text, log_format)
    return exit_status(results)
