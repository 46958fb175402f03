"""Plays the story. Only the sources and the clock are made up: every control row comes from a real load."""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from grifo.api.project import open_project
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.engine import open_database
from grifo.core.errors import GrifoError, UsageError
from grifo.demo import story
from grifo.demo.killed_run import kill_a_load
from grifo.demo.repository import commit
from grifo.demo.sources import DATABASE, Sources
from grifo.demo.teams import ENVIRONMENT, Team, acting_as
from grifo.transform.runner import run_dbt
from grifo.transform.scaffold import create_project

LOAD_TIME = time(6, tzinfo=UTC)


def play(root: Path, notify: Callable[[str], None]) -> Project:
    """Fills `root`, which must be new or empty, with a project, its lake and its warehouse."""
    if root.exists() and any(root.iterdir()):
        raise UsageError("The folder is not empty, so nothing was written. Name a new one.", place=str(root))
    if not shutil.which("git"):
        raise UsageError("The demo keeps its YAML in git, which is not installed. Install it, and run again.")
    root = root.resolve()
    # The last morning's load must be over by now.
    last = datetime.combine((clock.now() - timedelta(hours=LOAD_TIME.hour, minutes=10)).date(), LOAD_TIME)
    mornings = [last - timedelta(days=days_ago) for days_ago in reversed(range(story.DAYS))]
    _found_company(root, mornings[0])
    with open_database() as connection, acting_as("Scheduler"):
        sources = Sources(root, connection)
        for day, morning in enumerate(mornings):
            notify(f"Loading day {day + 1} of {story.DAYS}")
            sources.deliver(day, morning.date())
            with clock.simulated(morning):
                _morning(root, day)
            with clock.simulated(morning + timedelta(hours=4)):
                _office_hours(root, day)
    project = open_project(root, ENVIRONMENT).config()
    notify("Building Silver and Gold with dbt")
    built = run_dbt(project, ["build"], lambda line: notify(f"dbt: {line}"))
    if not built.succeeded:
        raise GrifoError(built.message or "", code="dbt_failed", place=str(root))
    return project


def _found_company(root: Path, first_morning: datetime) -> None:
    create_project(root)
    for file in Path(__file__).with_name("entities").iterdir():
        shutil.copyfile(file, root / "entities" / file.name)
    with clock.simulated(first_morning - timedelta(days=400)):
        commit(root, "Finance", "Load the bank's rates", "entities/Finance_Bank.yml")
    with clock.simulated(first_morning - timedelta(days=1)):
        Team(root, "Data Platform").ship("Load the shops, the CRM, the depot and the helpdesk")


def _morning(root: Path, day: int) -> None:
    database, away = root / DATABASE, root / f"{DATABASE}.away"
    if day == story.KILLED_RUN:
        kill_a_load(root, ENVIRONMENT, "Sales_Shop_MX.Orders")
    if day == story.DATABASE_AWAY:
        database.rename(away)
    open_project(root, ENVIRONMENT).ingest()
    if day == story.DATABASE_AWAY:
        away.rename(database)


def _office_hours(root: Path, day: int) -> None:
    sales, finance, logistics = (Team(root, name) for name in ("Sales", "Finance", "Logistics"))
    match day:
        case story.HOLIDAY:
            sales.release("Sales_Shop_ES.Orders", "A public holiday: the shop really sold this little.")
        case story.COLUMN_RENAMED:
            finance.accept_proposal("Finance_Ledger.Invoices")
        case story.STRICT_COMMIT:
            logistics.edit("Logistics_Carrier_US.yml", "min_rows: 100", "min_rows: 400")
            logistics.ship("Expect more shipments")
        case story.MENDING_COMMIT:
            logistics.accept_proposal("Logistics_Carrier_US.Shipments")
        case story.OUTAGE:
            sales.close("Sales_Crm.Deals", "fixed", "The database is back, and sent two days at once.")
            sales.close("Sales_Shop_ES.Orders", "fixed", "The coupon service is running again.")
        case story.ONE_PRODUCT:
            sales.retract("Sales_Shop_MX.Orders", "magnitude", "The price of decaf had a zero too many.")
        case story.CENTS:
            sales.discard("Sales_Shop_MX.Orders", "The shop sent this day's amounts in cents.")
        case story.UNDEPLOYED_COMMIT:
            sales.edit("Sales_Shop_ES.yml", "max_rows: 2000", "max_rows: 5000")
            sales.commit("Make room for the winter sale")
