"""What comes before and after dbt on Fabric: the SQL endpoints must see the lake, and the semantic model Gold."""

import time
from collections.abc import Collection

from grifo.access.redaction import redact
from grifo.config.environment import Environment
from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.fabric import api as rest
from grifo.fabric.api import OPERATION_SECONDS, Api, body_of, created_id, with_code
from grifo.fabric.publishing import await_published_gold
from grifo.fabric.warehouse import lakehouse_item
from grifo.lake.control import create_missing_tables
from grifo.lake.delta import open_or_create
from grifo.lake.lakehouse import Lake
from grifo.lake.tables import LINEAGE_COLUMNS, METADATA_TABLES
from grifo.transform.silver_files import silver_entities

FIRST_REFRESH_ATTEMPTS = 10
_REFRESH_ENDS = ("Completed", "Failed", "Cancelled", "Disabled")


def expose_lake(api: Api, project: Project, *, with_bronze: bool) -> None:
    """dbt fails on a source that does not exist, and reads a stale one without a word."""
    environment = project.environment
    lake = Lake.of(project.root, environment)
    if not environment.read_only:
        create_missing_tables(lake.metadata)
    # Metadata first: then no batch is seen as published before its rows are.
    sync_endpoint(api, environment.metadata, METADATA_TABLES)
    if with_bronze:
        modelled = [(entity.bronze_schema, entity.bronze_table) for entity in silver_entities(project.entities)]
        for schema, table in () if environment.read_only else modelled:
            # The first batch adds its own columns, whose types a contract may leave open.
            open_or_create(lake.bronze, schema, table, LINEAGE_COLUMNS)
        sync_endpoint(api, environment.bronze, [f"{schema}.{table}" for schema, table in modelled])


def sync_endpoint(api: Api, location: str, tables: Collection[str]) -> None:
    """Fails when one of `tables` did not sync. The lakehouse may hold others, which are not Grifo's concern."""
    lakehouse = lakehouse_item(api, location)
    what = f"Refreshing the SQL endpoint of '{lakehouse['displayName']}'"
    if not (endpoint := (lakehouse["properties"].get("sqlEndpointProperties") or {}).get("id")):
        message = f"{what} must wait until Fabric has created it. Run again in a few minutes."
        raise GrifoError(message, code="endpoint_not_synced", transient=True)
    reply = api.post(f"{api.workspace}/sqlEndpoints/{endpoint}/refreshMetadata", {}, seconds=OPERATION_SECONDS)
    ours = {*tables, *(table.partition(".")[2] for table in tables)}
    for table in api.result_of(reply, what).get("value", []):
        if table["status"] not in ("Success", "NotRun") and table["tableName"] in ours:
            raise GrifoError(
                f"{what} failed for {table['tableName']}{with_code(table.get('error'))}, so dbt would read old rows. "
                "The endpoint's page in Fabric marks the table, and gives the cause.",
                code="endpoint_not_synced",
                detail=redact(table),
                transient=True,
            )


def refresh_semantic_model(environment: Environment, schema: str) -> None:
    """Direct Lake copies nothing: this points the model at Gold's newest files."""
    api = Api(environment)
    refreshes = _refreshes(api)
    await_published_gold(environment, schema)
    # A new model cannot be queried before its first refresh, which Fabric may refuse for some minutes.
    for _ in range(FIRST_REFRESH_ATTEMPTS):
        if (status := _refresh(api, refreshes)) == "Completed":
            return
        if status != "Failed" or was_refreshed(api):
            break
        time.sleep(rest.USUAL_PAUSE * 12)
    raise GrifoError(
        f"Gold is built, but the semantic model '{api.settings.semantic_model}' was not refreshed. Its refresh history "
        "gives the cause.",
        code="model_not_refreshed",
    )


def was_refreshed(api: Api) -> bool:
    history = body_of(api.get(_refreshes(api))).get("value", [])
    return any(refresh.get("status") == "Completed" for refresh in history)


def _refreshes(api: Api) -> str:
    model = api.item("semanticModels", api.settings.semantic_model or "")["id"]
    return f"/v1.0/myorg/groups/{api.settings.workspace_id}/datasets/{model}/refreshes"


def _refresh(api: Api, refreshes: str) -> str | None:
    """How it ended, or None if it did not in time."""
    started = api.post(refreshes, {"type": "full", "commitMode": "transactional", "retryCount": 2})
    states = api.poll(f"{refreshes}/{created_id(started)}", started, time.monotonic() + OPERATION_SECONDS)
    return next((state["status"] for state in states if state.get("status") in _REFRESH_ENDS), None)
