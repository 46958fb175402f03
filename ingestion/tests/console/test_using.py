import shlex

import pytest

from support.browser import VIEWS

PAGES = [*({"view": view} for view in VIEWS), {"view": "entity", "id": "Sales_Shop_MX.Orders"}]

# The least contrast of any text with what is painted behind it, as WCAG measures it.
LEAST_CONTRAST = """() => {
    const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
    const luminance = (colours) => {
        for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const layers = (one) => (one ? [...layers(one.parentElement), getComputedStyle(one).backgroundColor] : []);
    const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    return [...document.querySelectorAll("body *:not(svg *)")]
        .filter((one) => hasText(one) && one.checkVisibility())
        .map((one) => {
            const ratio = luminance([getComputedStyle(one).color]) / luminance(layers(one));
            return [Math.max(ratio, 1 / ratio), one.textContent];
        })
        .sort(([a], [b]) => a - b)[0];
}"""


@pytest.fixture
def file(demo):
    return demo.root / "console.html"


def test_filters_narrow_each_other_and_survive_a_reload(console, file):
    page = console.open(file, view="governance").page
    page.get_by_label("Domain", exact=True).select_option("Sales")
    console.settle()
    assert page.get_by_label("Source", exact=True).locator("option").all_inner_texts() == ["All sources", "Crm", "Shop"]
    page.get_by_label("Country", exact=True).select_option(label="Spain")
    page.get_by_label("7 days").check()
    assert console.settle().address == {"view": "governance", "domain": "Sales", "country": "ES", "window": "7"}

    page.reload()
    assert [row[0] for row in console.settle().rows("Catalog")] == ["Sales_Shop_ES.Orders"]
    page.get_by_role("link", name="Operations").click()
    assert console.settle().figures()["Loads"] <= 7
    page.get_by_role("button", name="Clear").click()
    assert console.settle().address == {"view": "operations", "window": "7"}
    page.go_back()
    assert console.settle().address["country"] == "ES"


def test_the_catalog_is_searched_by_column_and_owner(console, file):
    search = console.open(file, view="governance").page.get_by_label("Search the catalog")
    search.fill("EMAIL spain")
    assert [(row[0], row[-1]) for row in console.rows("Catalog")] == [("Sales_Shop_ES.Orders", "buyer_email")]
    search.fill("wholesale")
    assert [row[0] for row in console.rows("Catalog")] == ["Sales_Crm.Deals"]
    assert console.address["q"] == "wholesale"


def test_drilling_down_reaches_a_command_that_works(console, demo, file):
    page = console.open(file).page
    page.get_by_role("link", name="Logistics_Depot_MX.Stock").click()
    assert [row[0] for row in console.settle().rows("Columns")] == ["bin_id", "product", "bags"]
    assert console.rows("Latest loads")[0][1].startswith("Held")

    console.card("Findings").get_by_role("link", name="Volume out of range").click()
    dialog = console.settle().page.get_by_role("dialog")
    assert "The batch has 31 rows; volume_check expects at least 150." in dialog.inner_text()
    commands = [shlex.split(text)[1:] for text in dialog.locator(".command code").all_inner_texts()]
    (held,) = demo.grifo("quarantine", "list", "--format", "json").rows
    assert commands[0][:3] == ["quarantine", "discard", held["batch_id"]]
    (told,) = demo.grifo(*commands.pop(-2), "--format", "json").rows
    assert commands == [shlex.split(step["command"])[1:] for step in told["next"]]

    dialog.get_by_role("link", name="CFG-THRESHOLD-01").click()
    assert "Rollback" in console.settle().page.get_by_role("dialog").inner_text()


def test_the_keyboard_opens_a_finding_and_returns_to_its_place(console, file):
    page = console.open(file).page
    page.reload()
    console.settle()
    for key in ("Tab", "Enter", *["Tab"] * 7, "Enter"):
        page.keyboard.press(key)
    assert "finding" in console.settle().address
    page.keyboard.press("Escape")
    assert console.settle().address == {}
    assert page.locator(":focus").inner_text() == "Volume out of range"


def test_a_table_sorts_and_grows_and_a_chart_gives_its_numbers(console, file):
    console.open(file, view="quality")
    scores = console.card("Scores by entity")
    scores.get_by_role("button", name="Show more").click()
    for _ in range(2):
        scores.get_by_role("button", name="Entity", exact=True).click()
    names = [row[0] for row in console.rows("Scores by entity")]
    assert len(names) > 6
    assert names == sorted(names, reverse=True)

    console.card("Validity").get_by_role("button", name="Table").click()
    assert [row[0] for row in console.rows("Validity")] == list(console.drawn("Validity")["Validity"])


@pytest.mark.parametrize(("theme", "width"), [("light", 1440), ("dark", 360)])
def test_every_page_is_readable_and_fits_the_screen(console, file, theme, width):
    console.page.set_viewport_size({"width": width, "height": 800})
    console.page.emulate_media(color_scheme=theme)
    for address in PAGES:
        page = console.open(file, **address).page
        assert page.locator("html").get_attribute("data-theme") == theme
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        contrast, text = page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5, (address, text)
        assert not {"undefined", "NaN", "null", "false"} & set(console.text().split())
    console.page.set_viewport_size({"width": 1440, "height": 900})


def test_a_link_that_no_longer_fits_says_so(console, file):
    assert "No entity matches" in console.open(file, view="entity", id="Sales_Gone.Orders").text()
    assert "No entity matches" in console.open(file, view="quality", domain="Gone").text()
    console.open(file, view="constructor", window="-1", finding="0")
    assert "Not in this file" in console.page.get_by_role("dialog").inner_text()
    assert "Success rate" in console.figures()


def test_back_from_an_entity_returns_to_the_place(console, file):
    page = console.open(file, view="quality").page
    link = console.card("Scores by entity").locator("a.entity").first
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    assert console.settle().page.evaluate("scrollY") == 0
    page.go_back()
    assert console.settle().page.evaluate("scrollY") == place > 0


def test_choosing_a_column_brings_its_chart_into_sight(console, file):
    console.page.set_viewport_size({"width": 360, "height": 640})
    console.open(file, view="entity", id="Sales_Shop_MX.Orders").card("Columns").get_by_role("link").first.click()
    box = console.settle().card("Scores of one column").bounding_box()
    console.page.set_viewport_size({"width": 1440, "height": 900})
    assert 0 <= box["y"] < 640 - box["height"]


def test_on_a_phone_the_close_button_stays_and_runbooks_link_to_each_other(console, file):
    console.page.set_viewport_size({"width": 360, "height": 640})
    dialog = console.open(file, runbook="OPS-FRESH-01").page.get_by_role("dialog")
    assert dialog.evaluate("(dialog) => (dialog.scrollTop = 9999, dialog.scrollTop)") > 100
    box, top = dialog.get_by_role("button", name="Close").bounding_box(), dialog.bounding_box()["y"]
    console.page.set_viewport_size({"width": 1440, "height": 900})
    assert box["y"] >= top
    dialog.get_by_role("link", name="OPS-LOAD-01").click()
    assert console.settle().address == {"runbook": "OPS-LOAD-01"}
