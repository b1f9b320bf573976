"""The HTML report in a real browser. These skip unless chromium is on the PATH."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import sim
from sim.report import write_report
from sim.report.page import Page, long_table
from sim.report.writing import write_page
from tests.support.builders import A, pdb, pool, scenario, spread, workload

CHROMIUM = shutil.which("chromium")
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 720}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture(scope="module")
def drill(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "drill.html"
    outage = {"at": "20m", "outage": {"zone": A, "for": "1h", "kill": True}}
    web = workload(replicas=9, **spread())
    write_report([sim.run(sim.load(scenario(outage, duration="2h"), pool(), web, pdb(maxUnavailable=1)))], path)
    return path


def opened(browser, path, viewport=LAPTOP, scripts=True):
    """The page, once it has loaded with no error and without asking for anything but itself."""
    page, problems = browser.new_page(viewport=viewport, java_script_enabled=scripts), []
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.goto(path.as_uri())
    assert problems == []
    return page


@pytest.mark.parametrize("scripts", [True, False])
def test_the_first_screen_tells_why_recovery_took_an_hour(browser, drill, scripts):
    page = opened(browser, drill, scripts=scripts)
    parts = [
        page.locator("article.large", has_text="converged"),
        page.locator(".tiles").first,
        page.get_by_alt_text("Incidents, nodes and pending pods"),
        page.locator("article", has_text="recovered after 1h").filter(has_text="maxSkew"),
        page.locator("article", has_text="ScheduleAnyway").first,
    ]
    boxes = [part.bounding_box() for part in parts]
    assert all(box["height"] > 20 and box["y"] + box["height"] <= LAPTOP["height"] for box in boxes)
    assert bool(page.locator("th button").count()) == scripts


def test_a_phone_gets_a_narrow_timeline_and_no_sideways_scroll(browser, drill):
    page = opened(browser, drill, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("picture img").evaluate("image => image.naturalWidth") < 2 * PHONE["width"]


def test_tables_sort_by_amount_and_filter_by_words(browser, tmp_path):
    lengths = ["-", "500ms", "45s", "9m59s", "10m", "1h3m", "2d", "never"]
    costs = ["-$3.10", "$0.000", "$0.355", "$2.00", "$10.00", "$999.00", "$1,200.50", "$10,000.00"]
    rows = [(f"app-{5 * n}", *cells) for n, cells in enumerate(zip(lengths, costs, strict=True))]
    write_page(Page("Tables", long_table(("Name", "For", "Cost"), rows[1::2] + rows[::2]), []), tmp_path / "t.html")
    page, names = opened(browser, tmp_path / "t.html"), [name for name, *_ in rows]

    def shown():
        return page.locator("tbody tr:visible td:first-child").all_inner_texts()

    for column in ("For", "Cost", "Name"):
        for order in (names, names[::-1]):
            page.get_by_role("button", name=column).click()
            assert shown() == order
    page.get_by_role("searchbox").fill("APP-1 10m")
    assert shown() == []
    page.get_by_role("searchbox").fill("APP-2 10m")
    assert (shown(), page.locator("output").inner_text()) == (["app-20"], "1 of 8 rows")
