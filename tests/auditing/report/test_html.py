"""The page, as a real browser shows it."""

import os
import shutil
from dataclasses import replace

import pytest

from drip_tf import AuditReport
from drip_tf.auditing.report.data import (
    Attack,
    ColumnChange,
    Flips,
    Proxy,
    SecretAudit,
    ServiceAudit,
    Utility,
)
from drip_tf.data.estimate import Estimate

pytestmark = pytest.mark.slow

HOSTILE = (
    """<script>document.title='x'</script>"><img src=x onerror=alert(1)>"""
    " $x^2$ [red] {{ 7*7 }} &amp;"
)
ATTACKS = (
    Attack("boosting", "retrained", "raw", Estimate(0.8, 0.78, 0.82)),
    Attack("boosting", "retrained", "release", Estimate(0.06, 0.04, 0.08)),
    Attack("boosting", "closed", "release", Estimate(0.01, 0.0, 0.03)),
)
SEX = SecretAudit("sex", "classes", 9000, ATTACKS)
REPORTS = {
    "table": AuditReport(
        "table",
        (
            replace(
                SEX,
                proxies=(
                    Proxy("job", 0.5, 0.03),
                    Proxy("name", 0.9, None),
                    Proxy("score", None, 0.02),
                ),
            ),
        ),
        (
            Utility("income", "auc", 0.5, 0.92, 0.87, 0.88),
            Utility("income", "accuracy", 0.76, 0.87, 0.84, 0.85),
        ),
        {"cells_changed": 0.3},
        tuple(ColumnChange(f"column {n}", n / 30, 0.01) for n in range(30)),
    ),
    "image": AuditReport(
        "image", (SEX,), (Utility("age", "accuracy", 0.5, 0.93, 0.85),), {"psnr": 19.3}
    ),
    "vector": AuditReport(
        "vector", (SEX,), (Utility("verification", "true_accepts", 0.001, 0.95, None, 0.8),)
    ),
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic disable-dev-shm-usage no-first-run"
    flags += " disable-background-networking"
    for flag in (*flags.split(), "disable-component-update", "disable-sync"):
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def show(browser, tmp_path):
    def show(report, width=1280):
        metrics = {"width": width, "height": 720, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        report.to_html(tmp_path / "report.html")
        browser.get((tmp_path / "report.html").as_uri())
        return lambda expression: browser.execute_script(f"return {expression}")

    return show


@pytest.mark.parametrize("kind", REPORTS)
def test_the_first_screen_has_the_verdict_the_leak_the_use_and_the_caveat(show, browser, kind):
    page = show(REPORTS[kind])
    assert page("document.querySelector('#caveat').getBoundingClientRect().bottom") <= 720
    assert "about “sex” is within the limit" in page("document.querySelector('h1').innerText")
    assert "53 times in 100. On the raw data it is 90." in page(
        "document.querySelector('#privacy').innerText"
    )
    assert "Guessing" in page("document.querySelector('#usefulness').innerText")
    assert page("[...document.querySelectorAll('dt')].map(term => term.innerText)") == [
        "Retrained",
        "Closed",
    ]
    assert (
        page("document.querySelectorAll('script, iframe, [src], [href]:not([href^=data])').length")
        == 0
    )
    assert browser.get_log("browser") == []


def test_bars_and_the_limit_are_drawn_to_scale(show):
    page = show(REPORTS["table"])
    boxes = "[...document.querySelectorAll('#privacy {}')].map(mark => mark.getBBox())".format
    axis = page(boxes(".track"))[0]["width"]
    assert [box["width"] / axis for box in page(boxes(".mark"))] == pytest.approx(
        [0.8, 0.06], abs=0.002
    )
    assert page(boxes(".limit"))[0]["x"] / axis == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize("width", [360, 1280])
def test_names_stay_text_and_the_page_fits_the_window(show, width):
    name = HOSTILE + "w" * 150
    secret = SecretAudit(
        name,
        "number",
        9000,
        (replace(ATTACKS[1], attacker=name),),
        proxies=(Proxy(name, 0.5, 0.1),),
    )
    fields = (
        (Utility(name, "r2", 0.0, 0.8, -4.0),),
        {name: 1.0},
        (ColumnChange(name, 0.5, 0.1),),
        (name,),
    )
    page = show(AuditReport("table", (secret,), *fields, warnings=(name,)), width)
    for part in (
        "h1",
        ".warning",
        "#privacy",
        "#usefulness",
        ".secret table",
        "#utility",
        "#changes .plot",
        "#notes",
    ):
        assert name in page(f"document.querySelector('{part}').innerText")
    assert page("document.querySelectorAll('script, img').length") == 0
    assert page("document.documentElement.scrollWidth") <= width
    assert min(page("[...document.querySelectorAll('svg')].map(plot => plot.clientWidth)")) > 60


@pytest.mark.parametrize("width", [360, 660])
def test_no_figure_is_cut_off_on_a_phone_or_a_narrow_window(show, width):
    informed = Attack("ensemble", "informed", "release", Estimate(0.06, 0.04, 0.08))
    flips = Flips("sex", "Female", 12_000, 0.038, 0.107, 0.02, 0.209, 0.202)
    report = replace(
        REPORTS["table"],
        secrets=(replace(SEX, attacks=(*ATTACKS, informed)),),
        services=(ServiceAudit("income", False, 0.5, "over fifty thousand", (flips,)),),
    )
    page = show(report, width)
    overhang = "cell.getBoundingClientRect().right - cell.closest('.card').offsetLeft"
    overhang += " - cell.closest('.card').offsetWidth"
    assert max(page(f"[...document.querySelectorAll('td')].map(cell => {overhang})")) < 0


def test_only_a_pass_without_warnings_is_green(show):
    def colour(**changes):
        page = show(replace(REPORTS["table"], **changes))
        return page("getComputedStyle(document.querySelector('#verdict')).backgroundColor")

    passed, failed, inconclusive = (colour(max_leak=limit) for limit in (0.1, 0.01, 0.05))
    assert len({passed, failed, inconclusive}) == 3
    assert colour(warnings=("The release looks unrelated.",)) == inconclusive


def test_names_are_escaped_also_where_no_browser_is_at_hand():
    page = AuditReport("table", (replace(SEX, name=HOSTILE),), notes=(HOSTILE,)).to_html()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
