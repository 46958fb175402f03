"""The size of the console, and the time to draw it, for a large platform.

Made-up control rows go into a scratch project, and dbt builds Gold from them. Run: python benchmarks/console/run.py
"""

import argparse
import os
import platform
import shutil
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

import pyarrow as pa
from deltalake import write_deltalake
from playwright.sync_api import sync_playwright

from grifo import open_project
from grifo.config.environment import load_environment
from grifo.console.build import write_console
from grifo.core.engine import open_database
from grifo.lake.delta import delta_schema, open_or_create
from grifo.lake.lakehouse import Lake
from grifo.lake.tables import METADATA_TABLES
from grifo.transform.runner import GOLD_SELECTOR, run_dbt
from grifo.transform.scaffold import create_project

VIEWS = ("overview", "operations", "quality", "schema", "governance", "entity&id=Domain0_Source0_US.Entity0")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Milliseconds from the start of the navigation to the view's first paint, and to the frame after its last chart.
STOPWATCH = """
    const shown = new Promise((resolve) => new PerformanceObserver((list) => {
        const paint = list.getEntries().find((entry) => entry.element?.closest("main"));
        if (paint) resolve(paint.startTime);
    }).observe({type: "largest-contentful-paint"}));
    const drawn = new Promise((resolve) => new MutationObserver(() => {
        if (document.querySelector("main").ariaBusy === "true") return;
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, {subtree: true, attributeFilter: ["aria-busy"]}));
    window.times = Promise.all([shown, drawn]);
"""


def build_gold(root: Path, sizes: dict[str, int]) -> None:
    create_project(root)
    project = open_project(root, "dev").folder_config()
    metadata = Lake.of(root, project.environment).metadata
    with open_database() as connection:
        for name, size in sizes.items():
            connection.execute(f"set variable {name} = {size}")
        connection.execute(Path(__file__).with_name("year.sql").read_text())
        for (table,) in connection.sql("select view_name from duckdb_views() where '.' in view_name").fetchall():
            columns = METADATA_TABLES[table]
            made = connection.sql(f'select *, now() as load_date_utc from "{table}"')
            rows = made.select(", ".join(name if name in made.columns else f"null as {name}" for name in columns))
            data = rows.to_arrow_table().cast(pa.schema(delta_schema(columns).to_arrow()))
            write_deltalake(open_or_create(metadata, *table.split("."), columns), data, mode="append")
    built = run_dbt(project, ["build", "--select", GOLD_SELECTOR])
    if not built.succeeded:
        raise SystemExit(built.output)


def draw_times(file: Path, rounds: int) -> None:
    print("| View | Window | Figures and tables | With the charts |\n|---|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)

        def milliseconds(fragment: str) -> list[float]:
            # A new context has no cache, and no compiled script.
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                context.add_init_script(STOPWATCH)
                page = context.new_page()
                page.goto(f"{file.as_uri()}#{fragment}")
                return page.evaluate("window.times")

        for view, days in product(VIEWS, (14, 365)):
            runs = [milliseconds(f"view={view}&window={days}") for _ in range(rounds)]
            shown, drawn = (median(times) / 1000 for times in zip(*runs, strict=True))
            print(f"| {view.partition('&')[0]} | {days} | {shown:.2f} s | {drawn:.2f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("entities", 500), ("days", 365), ("columns", 20), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = vars(parser.parse_args())
    rounds = sizes.pop("rounds")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores; {sizes}")
    with tempfile.TemporaryDirectory(prefix="grifo-bench-") as folder:
        root, file = Path(folder), Path(folder, "console.html")
        build_gold(root, sizes)
        started = time.perf_counter()
        write_console(root, load_environment(root, "dev"), file)
        print(f"{file.stat().st_size / 1e6:.1f} MB, written in {time.perf_counter() - started:.1f} s\n")
        draw_times(file, rounds)


if __name__ == "__main__":
    main()
