"""Takes an entity's Silver tables out of the warehouse for good. dbt never drops the table of a model that is gone."""

from grifo.config.entity import Entity, Source
from grifo.correct.quarantine import journal_of
from grifo.operate.dbt_steps import dbt_turn
from grifo.run.run import Run
from grifo.transform.silver_files import model_names
from grifo.warehouse.build_log import last_builds
from grifo.warehouse.kinds import stored_tables, unless_empty


def drop_silver(run: Run, entity: Entity) -> list[str]:
    """Also those under its earlier names, unless the YAML has given one to another entity. Returns their names."""
    former_ids = journal_of(run.lake.bronze, entity).state.former_ids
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
