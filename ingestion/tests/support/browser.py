"""The console in Chromium."""

import csv
import shutil
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import sync_playwright

from support import need

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
VIEWS = ("overview", "operations", "quality", "schema", "governance")


class Console:
    """`troubles` gathers every error, and every request for anything but the file itself."""

    def __init__(self, page):
        self.page, self.troubles = page, []
        page.set_default_timeout(20_000)
        page.on("console", lambda message: self.troubles.append(message.text))
        page.on("pageerror", lambda error: self.troubles.append(error.stack))
        page.on("request", lambda request: request.is_navigation_request() or self.troubles.append(request.url))

    def open(self, file, **address):
        self.page.goto(f"{file.as_uri()}#{urlencode(address)}")
        return self.settle()

    def settle(self):
        self.page.evaluate("new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), 20))")
        self.page.wait_for_selector('main[aria-busy="false"]')
        return self

    @property
    def address(self):
        return dict(parse_qsl(urlsplit(self.page.url).fragment))

    def figures(self, period="value"):
        tiles = self.page.eval_on_selector_all("[data-figure]", "tiles => tiles.map((tile) => ({...tile.dataset}))")
        return {tile["figure"]: float(tile[period]) if period in tile else None for tile in tiles}

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def rows(self, title):
        cells = "rows => rows.map((row) => [...row.cells].map((cell) => cell.innerText.trim()))"
        return self.card(title).locator("tbody tr").evaluate_all(cells)

    def attention(self):
        card = self.card("Needs attention")
        for more in card.get_by_role("button", name="Show more").all():
            more.click()
        return card.locator("li").all_inner_texts()

    def exported(self, title):
        with self.page.expect_download() as download:
            self.card(title).get_by_role("button", name="Export").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as saved:
            return list(csv.DictReader(saved))

    def drawn(self, title):
        """What the chart library was given: for each series, its values by day."""
        pairs = """canvas => Chart.getChart(canvas).data.datasets.map(({label, data}) => [
            label, data.filter(({y}) => y != null).map(({x, y}) => [isoDay(x), y])
        ])"""
        return {name: dict(points) for name, points in self.card(title).locator("canvas").evaluate(pairs)}

    def text(self):
        return self.page.locator("main").inner_text()


@contextmanager
def chromium():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=OFFLINE) as browser:
        yield Console(browser.new_page(viewport={"width": 1440, "height": 900}))
