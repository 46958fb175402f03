"""Takes an entity's Silver tables out of the warehouse for good. dbt never drops the table of a model that is gone."""

from collections.abc import Sequence

from grifo.config.entity import Entity, Source
from grifo.journal.log import Journal
from grifo.run.run import Run
from grifo.transform.silver_files import model_names
from grifo.warehouse.base import stored_tables, unless_empty
from grifo.warehouse.build_log import last_builds
from grifo.warehouse.builds import built_in_turn, dbt_turn


def drop_silver(run: Run, entity: Entity) -> list[str]:
    """Also those under its earlier names, unless the YAML has given one to another entity. Returns their names."""
    former_ids = Journal.of(run.lake.bronze, entity).state.former_ids
    former = [Entity(name, Source(file)) for file, _, name in (old.partition(".") for old in former_ids)]
    in_use = {name for declared in run.project.entities if declared.id != entity.id for name in model_names(declared)}
    names = {name for one in (entity, *former) for name in model_names(one)} - in_use
    # A build that failed can have left its new rows beside the table.
    names |= {f"{name}__staged" for name in names}
    with unless_empty(), dbt_turn(run.project, run.id, run.observer.step) as warehouse:
        # An adopted project's macro can give Silver's schema any name.
        logged = {build.schema_name for build in last_builds(warehouse).values()}
        with warehouse.open_silver() as query:
            named = (table for table in stored_tables(query) if table[1] in names)
            tables = sorted(table for table in named if table[0].endswith("silver") or table[0] in logged)
        warehouse.drop_tables(tables)
        return [".".join(table) for table in tables]
    return []


def renew_silver(run: Run, entities: Sequence[Entity]) -> list[tuple[str, str]]:
    """Drops and rebuilds, so a failed build leaves no erased row. Returns each dropped table with its entity's id."""
    dropped = [(entity.id, table) for entity in entities for table in drop_silver(run, entity)]
    built = {table.rpartition(".")[2] for _, table in dropped}
    if models := [name for entity in entities for name in model_names(entity) if name in built]:
        selection = ["--select", " ".join(models), "--resource-type", "model"]
        with built_in_turn(run.project, selection, run.id, run.observer.step, reads_bronze=True) as ran:
            if not ran.succeeded:
                run.remarks.append(f"Silver was dropped, and `grifo run` must build it again. {ran.message}")
    return dropped
