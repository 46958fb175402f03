"""A run's loads as OpenLineage events. They hold only what the control tables may: names, counts and messages."""

import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from openlineage.client import event_v2 as events
from openlineage.client.facet_v2 import (
    data_quality_assertions_dataset,
    data_quality_metrics_input_dataset,
    error_message_run,
    output_statistics_output_dataset,
    schema_dataset,
    tags_run,
)

from grifo import __version__
from grifo.config.entity import Entity
from grifo.core import clock
from grifo.journal.entries import Verdict
from grifo.journal.log import Journal
from grifo.journal.records import Finding, LandedColumn
from grifo.journal.state import Batch, State
from grifo.lake.lakehouse import table_key
from grifo.ledger.catalog import public_name
from grifo.run.outcome import Outcome
from grifo.run.run import Run

PRODUCER = f"urn:grifo:{__version__}"

_LOADS = ("published", "quarantined", "failed", "no_change")

Assertion = data_quality_assertions_dataset.Assertion


def run_events(run: Run, namespace: str) -> list[events.RunEvent]:
    entities = {entity.id: entity for entity in run.project.entities}
    journal = cache(lambda entity_id: Journal.of(run.lake.bronze, entities[entity_id]))
    return [
        event
        for outcome in run.outcomes
        if outcome.status in _LOADS and outcome.entity_id in entities
        # A journal that cannot be read fails its load with no batch, and that too is told.
        for event in _load_events(
            run, namespace, entities[outcome.entity_id], outcome, journal(outcome.entity_id) if outcome.batch else None
        )
    ]


def _load_events(
    run: Run, namespace: str, entity: Entity, outcome: Outcome, journal: Journal | None
) -> Iterator[events.RunEvent]:
    batch, run_id = outcome.batch, str(uuid.uuid4())
    source, table = _source(run, entity), events.OutputDataset(*_bronze_table(run, entity))
    started_at, ended_at = run.started_at, clock.now()
    if batch and batch.verdicts and journal:
        verdict = journal.verdict(batch)
        if verdict.run_id == run.id:
            started_at, ended_at = verdict.work.started_at, batch.published_at or verdict.at
        if verdict.run_id == run.id or not outcome.error:
            source.facets = _schema(journal.state, (column for column in verdict.landing.columns if column.is_present))
            source.inputFacets = _quality(journal.state, batch, verdict)
        table.facets = _schema(journal.state, journal.state.columns.values())
    written = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(rowCount=outcome.rows_landed)
    table.outputFacets = {"outputStatistics": written}
    tags = {"grifo_run_id": run.id, "grifo_batch_id": batch.id if batch else None, "grifo_status": outcome.status}
    facets: dict[str, Any] = {
        "tags": tags_run.TagsRunFacet([tags_run.TagsRunFacetFields(key, value) for key, value in tags.items() if value])
    }
    if is_stopped := outcome.status in ("failed", "quarantined"):
        cause = outcome.error or next(iter(outcome.findings.values()))
        facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(cause.message, programmingLanguage="python")
    job = events.Job(namespace=namespace, name=entity.id)
    yield events.RunEvent(
        eventType=events.RunState.START,
        eventTime=started_at.isoformat(),
        producer=PRODUCER,
        run=events.Run(runId=run_id),
        job=job,
    )
    yield events.RunEvent(
        eventType=events.RunState.FAIL if is_stopped else events.RunState.COMPLETE,
        eventTime=ended_at.isoformat(),
        producer=PRODUCER,
        run=events.Run(runId=run_id, facets=facets),
        job=job,
        inputs=[source],
        outputs=[table],
    )


def _source(run: Run, entity: Entity) -> events.InputDataset:
    """An address or a file's name may hold a secret or a person's name, so a source goes by its names in the YAML."""
    if entity.parent_entity:
        return events.InputDataset(*_bronze_table(run, entity.parent_entity))
    return events.InputDataset(f"grifo://{entity.source.name}", entity.table or entity.name)


def _bronze_table(run: Run, entity: Entity) -> tuple[str, str]:
    """The namespace and the name that OpenLineage's conventions give a folder."""
    bronze, key = run.lake.bronze, table_key(entity.bronze_schema, entity.bronze_table)
    if bronze.folder:
        return "file", Path(bronze.folder, key).as_posix()
    url = urlsplit(f"{bronze.location.rstrip('/')}/{key}")
    return f"{url.scheme}://{url.netloc}", url.path.lstrip("/")


def _schema(state: State, columns: Iterable[LandedColumn]) -> dict[str, Any]:
    fields = [
        schema_dataset.SchemaDatasetFacetFields(public_name(state, column.name) or "", column.type)
        for column in columns
    ]
    return {"schema": schema_dataset.SchemaDatasetFacet(fields=fields)} if fields else {}


def _quality(state: State, batch: Batch, verdict: Verdict) -> dict[str, Any]:
    """The least and greatest values, which the facet has room for, are row values."""
    if not verdict.landing.columns:
        return {}
    metrics = data_quality_metrics_input_dataset
    columns = {
        public_name(state, name) or "": metrics.ColumnMetrics(nullCount=found.nulls, distinctCount=found.distinct)
        for name, found in verdict.profiles.items()
    }
    return {
        "dataQualityMetrics": metrics.DataQualityMetricsInputDatasetFacet(
            rowCount=verdict.landing.counts.rows,
            bytes=sum(file.size for file in batch.manifest.files),
            fileCount=len(batch.manifest.files),
            columnMetrics=columns,
        ),
        "dataQualityAssertions": data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet(
            assertions=list(_assertions(state, verdict))
        ),
    }


def _assertions(state: State, verdict: Verdict) -> Iterator[Assertion]:
    """Each check of the contract, and each finding of the other audits."""
    findings = {finding.check: finding for finding in verdict.findings if finding.type == "contract_violation"}
    for check in verdict.checks:
        finding = findings.get(check.name)
        yield Assertion(
            assertion=check.type,
            name=check.name,
            success=check.status != "failed",
            column=public_name(state, check.column),
            severity=_severity(finding) if finding else None,
            actual=None if check.rows_failed is None else str(check.rows_failed),
        )
    checked = {check.name for check in verdict.checks}
    for finding in verdict.findings:
        if not finding.is_noted and (finding.type != "contract_violation" or finding.check not in checked):
            yield Assertion(
                assertion=finding.type,
                name=finding.check,
                success=False,
                column=public_name(state, finding.column),
                severity=_severity(finding),
                description=finding.message,
            )


def _severity(finding: Finding) -> str:
    return "warn" if finding.action == "warn" else "error"
