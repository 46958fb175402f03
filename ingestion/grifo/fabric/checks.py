"""What `grifo doctor` tries on a tenant. Each function says what it found, or raises what to fix."""

import shlex
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pyarrow as pa
from deltalake import write_deltalake

from grifo.config.credential import AZURE_URL
from grifo.config.environment import Environment
from grifo.config.fabric import MAX_VALUE_BYTES
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.errors import Advice, GrifoError
from grifo.core.wording import counted
from grifo.fabric.api import Api, Json, body_of
from grifo.fabric.bundle import bundle_key
from grifo.fabric.eventhouse import TABLE, create_table
from grifo.fabric.jobs import task_item
from grifo.fabric.notebook import ticking_notebook
from grifo.fabric.publishing import await_published_gold
from grifo.fabric.sync import expose_lake, sync_endpoint, was_refreshed
from grifo.fabric.warehouse import dbt_variables, lakehouse_item, open_gold, open_warehouse
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.lake.tables import METADATA_TABLES
from grifo.transform.placement import placement_of

_PROBE, _LONG_PROBE = ("doctor", "probe"), ("doctor", "long_text")
_LONG_COPY = "dbo.grifo_doctor_long_text"
_LONG_BYTES = 9_000
# A day, for a schedule that someone has made daily, and an hour for its job.
_SILENT_SCHEDULE = timedelta(hours=25)
_COLLATIONS = "select name, collation_name from sys.databases"


def check_workspace(environment: Environment) -> str:
    api = Api(environment)
    workspace = body_of(api.get(api.workspace))
    if not workspace.get("capacityId"):
        raise GrifoError("The workspace is on no capacity. Assign it to a Fabric capacity in its settings.")
    return f"Signed in to '{workspace['displayName']}'."


def check_lakehouses(environment: Environment) -> str:
    api = Api(environment)
    here = (api.settings.workspace_id.lower(), body_of(api.get(api.workspace))["displayName"].lower())
    for location in (environment.bronze, environment.metadata):
        url = AZURE_URL.fullmatch(location)
        if not url or not url["cloud"].startswith("fabric.") or unquote(url["container"]).lower() not in here:
            raise GrifoError(
                "A Warehouse reads only the lakehouses of its own workspace. Write the URL as "
                f"abfss://{api.settings.workspace_id}@onelake.dfs.fabric.microsoft.com/LAKEHOUSE-ID.",
                place=location,
            )
        if not lakehouse_item(api, location)["properties"].get("defaultSchema"):
            raise GrifoError("The lakehouse has no schemas. Create one with 'Lakehouse schemas' on.", place=location)
    return "Both are in the workspace, with schemas."


def check_warehouses(environment: Environment) -> str:
    api = Api(environment)
    variables = dbt_variables(api, environment) | {"GRIFO_ENV": environment.name}
    warehouses = [variables[f"GRIFO_FABRIC_{item}"] for item in ("WAREHOUSE", "GOLD_WAREHOUSE")]
    lakehouses = [variables[f"GRIFO_FABRIC_{item}_LAKEHOUSE"] for item in ("BRONZE", "METADATA")]
    for name in dict.fromkeys(warehouses):
        with open_warehouse(environment, name) as query:
            listed = {row["name"]: row["collation_name"] for row in query(_COLLATIONS).to_pylist()}
        _compare_collations({item: listed.get(item) for item in (*warehouses, *lakehouses)})
    return "To run dbt by hand, set " + " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())


def _compare_collations(collations: dict[str, str | None]) -> None:
    for name, collation in collations.items():
        if not collation:
            raise GrifoError(f"The Warehouse does not see '{name}'. If it is new, run this again in a few minutes.")
    if len(set(collations.values())) > 1 or not all("BIN2" in str(found) for found in collations.values()):
        found = ", ".join(f"'{name}' has {collation}" for name, collation in collations.items())
        raise GrifoError(
            "The items need one case-sensitive collation, or joins between them fail and keys that differ in case "
            f"merge: {found}. Set the workspace's collation to Latin1_General_100_BIN2_UTF8, and create each item "
            "that has another again."
        )


def check_endpoint_sync(project: Project) -> str:
    expose_lake(Api(project.environment), project, with_bronze=True)
    return "Grifo's tables exist, and both SQL endpoints took them."


def check_three_part_read(project: Project) -> str:
    """The row is new each time, so reading it back also shows that a finished sync leaves no lag."""
    environment = project.environment
    api, lake = Api(environment), Lake.of(project.root, environment)
    moment = datetime(2026, 1, 2, 3, 4, 5, 678901, UTC)
    row = {"token": f"ñ-{uuid.uuid4().hex}", "is_true": True, "amount": 2**40, "on_date": moment.date()}
    written = pa.Table.from_pylist([row | {"at_time": moment}])
    for location, lakehouse in ((environment.bronze, lake.bronze), (environment.metadata, lake.metadata)):
        _write_probe(lakehouse, written)
        sync_endpoint(api, location, [".".join(_PROBE)])
        name = lakehouse_item(api, location)["displayName"]
        with open_warehouse(environment, api.settings.warehouse) as query:
            read = query(f"select * from [{name}].{'.'.join(_PROBE)}").to_pylist()
        if read != [row | {"at_time": moment.replace(tzinfo=None)}]:
            raise GrifoError(
                f"After a sync, the Warehouse did not see the row just written to '{name}', so dbt could read old "
                "rows. Run this again; if it stays, look for a fault on the SQL endpoint's page."
            )
    metadata = lakehouse_item(api, environment.metadata)["displayName"]
    with open_warehouse(environment, api.settings.warehouse) as query:
        query(" union all ".join(f"select count(*) as found from [{metadata}].{table}" for table in METADATA_TABLES))
    return "The Warehouse read a new row from each lakehouse, and sees every control table, empty or not."


def _write_probe(lakehouse: Lakehouse, rows: pa.Table) -> None:
    """Commits twice, to test that a reader of the Delta log finds a later commit."""
    lakehouse.check_writable()
    versions = []
    for _ in range(2):
        options = lakehouse.storage_options()
        write_deltalake(lakehouse.table_uri(*_PROBE), rows, mode="overwrite", storage_options=options)
        versions.append(table.version() if (table := lakehouse.table(*_PROBE)) else -1)
    if versions[1] <= versions[0]:
        message = "A Delta commit was not found again. Name the workspace and the lakehouse by their ids in the URL."
        raise GrifoError(message, place=lakehouse.location)


def check_long_text(project: Project) -> str:
    """Measures text as Silver does. Short text goes first, so that no other fault is blamed on the length."""
    environment = project.environment
    api, bronze = Api(environment), Lake.of(project.root, environment).bronze
    rows = pa.table({"written": [1, _LONG_BYTES], "note": ["x", "x" * _LONG_BYTES]})
    bronze.check_writable()
    write_deltalake(bronze.table_uri(*_LONG_PROBE), rows, mode="overwrite", storage_options=bronze.storage_options())
    sync_endpoint(api, environment.bronze, [".".join(_LONG_PROBE)])
    source = f"[{lakehouse_item(api, environment.bronze)['displayName']}].{'.'.join(_LONG_PROBE)}"

    def copied_bytes(written: int) -> int:
        select = f"select datalength(note) as kept from {source} where written = {written}"
        with open_warehouse(environment, api.settings.warehouse) as query:
            query(f"drop table if exists {_LONG_COPY}")
            query(f"create table {_LONG_COPY} as {select}")
            (kept,) = query(f"select kept from {_LONG_COPY}")["kept"].to_pylist()
            query(f"drop table {_LONG_COPY}")
        return int(kept or 0)

    copied_bytes(written=1)
    try:
        kept = copied_bytes(written=_LONG_BYTES)
    except GrifoError as error:
        raise Advice(
            f"A CTAS fails on text of {_LONG_BYTES:,} bytes, and so would Silver. Do not release a batch that is held "
            "for long text: shorten it at its source, or give the column `silver: drop`.",
            detail=error.detail,
        ) from None
    if kept <= MAX_VALUE_BYTES:
        raise GrifoError(
            f"The SQL endpoint shows {kept:,} bytes of a text of {_LONG_BYTES:,}, and Grifo counts on "
            f"{MAX_VALUE_BYTES:,}. Give each text column a 'max_length' of {kept // 4:,}, or Silver may hold a cut one."
        )
    return f"The SQL endpoint shows {kept:,} bytes of a text of {_LONG_BYTES:,}. A load holds a batch with such text."


def check_task_items(project: Project) -> str:
    api = Api(project.environment)
    items = [task_item(api, task) for task in project.tasks if task.item_id]
    return f"Found the items of {counted(len(items), 'task')}. None was run."


def check_eventhouse(environment: Environment) -> str:
    create_table(environment)
    return f"The table {TABLE} is ready. A new one can take five minutes to accept rows."


def check_semantic_model(environment: Environment) -> str:
    if not was_refreshed(Api(environment)):
        raise Advice("It was never refreshed, so the report shows errors. Run `grifo run`, which waits for that.")
    return "It exists. `grifo run` refreshes it once Gold has passed."


def check_schedule(project: Project) -> str:
    """Fabric turns a schedule off after some failures in a row, and lets one lapse whose owner does not sign in."""
    api, name = Api(project.environment), ticking_notebook(project.environment)
    notebooks = api.listing(f"{api.workspace}/notebooks")
    if not (notebook := next((item for item in notebooks if item["displayName"] == name), None)):
        raise Advice(f"The workspace has no notebook '{name}'. Publish fabric/, or call `grifo tick` from elsewhere.")
    project.schedule.require_loads()
    jobs, now = f"{api.workspace}/items/{notebook['id']}/jobs", clock.now()
    running = [one for one in api.listing(f"{jobs}/RunNotebook/schedules") if _is_running(one, now)]
    if not running:
        raise GrifoError(
            f"The notebook '{name}' has no schedule that is on, so nothing loads and no alert goes out. Mend what its "
            "recent runs show, and turn one on under Schedule in its settings."
        )
    scheduled = [job for job in api.listing(f"{jobs}/instances") if job.get("invokeType") == "Scheduled"]
    completed = [_time(job["startTimeUtc"]) for job in scheduled if job.get("status") == "Completed"]
    since = max([*completed, *(_time(one["createdDateTime"]) for one in running)])
    if now - since > _SILENT_SCHEDULE:
        raise GrifoError(
            f"The schedule of '{name}' is on, but no job of it has completed since {since:%Y-%m-%d %H:%M} UTC. See the "
            "Monitor page. If its owner has not signed in for 90 days, save the schedule again."
        )
    return f"The schedule of '{name}' is on" + (", and its jobs complete." if completed else ", and has yet to run.")


def _is_running(schedule: Json, now: datetime) -> bool:
    ends = schedule.get("configuration", {}).get("endDateTime")
    return bool(schedule.get("enabled")) and (not ends or _time(ends) > now)


def _time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def check_key_readers(environment: Environment) -> str:
    """A report's reader needs ReadAll on Gold's Warehouse, which opens all of its tables in OneLake."""
    with open_gold(environment) as query:
        listed = query("select TABLE_SCHEMA, TABLE_NAME from INFORMATION_SCHEMA.TABLES")
    if ("grifo_private", "hash_key") in zip(listed[0].to_pylist(), listed[1].to_pylist(), strict=True):
        raise GrifoError(
            "The hash key is in the Warehouse that has Gold, so the report's readers can read it. Give Gold its own, "
            "with 'gold_warehouse' in grifo.yml, and take their rights on the other away. Then change the key."
        )
    api = Api(environment)
    try:
        roles = list(api.listing(f"{api.workspace}/roleAssignments"))
    except GrifoError as error:
        message = "It is not in Gold's Warehouse. Only a Member or an Admin can check that the workspace has no Viewer."
        raise Advice(message, detail=error.message) from None
    if viewers := sum(role.get("role") == "Viewer" for role in roles):
        raise GrifoError(
            f"The workspace has {counted(viewers, 'Viewer')}, who can read the hash key in SQL. Take that role away, "
            "share the report and Gold's Warehouse instead, and change the key."
        )
    return "It is not in Gold's Warehouse, and the workspace has no Viewer."


def check_publishing(project: Project) -> str:
    tables = await_published_gold(project.environment, placement_of(project.root, project.environment).gold)
    return f"OneLake shows {counted(tables, 'Gold table')} as the Warehouse does."


def has_bundle(project: Project) -> bool:
    key = bundle_key(project.environment.name)
    return key in Lake.of(project.root, project.environment).bronze.keys(key.rpartition("/")[0])
