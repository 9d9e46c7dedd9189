"""The report in Firefox, where there is one. Playwright needs a build of its own, so Marionette drives it."""

import shutil

import pandas as pd
import pytest

from kartta.plot.colors import ramp

ENTER = "\ue007"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (path := shutil.which("firefox-esr")) is None:
        pytest.skip("firefox-esr is not on PATH")
    driver = pytest.importorskip("marionette_driver.marionette")
    log = tmp_path_factory.mktemp("firefox") / "gecko.log"
    browser = driver.Marionette(bin=path, headless=True, port=0, gecko_log=str(log))
    browser.start_session()
    browser.set_window_rect(width=500, height=900)  # its narrowest window
    yield browser
    browser.cleanup()


@pytest.fixture
def find(firefox, fitted):
    firefox.navigate("about:blank")
    firefox.navigate((fitted / "report.html").as_uri())
    return lambda selector: firefox.find_element("css selector", selector)


def test_search_lists_a_cells_rows_and_clearing_keeps_the_focus(firefox, find, fitted):
    rows = pd.read_csv(fitted / "rows.csv")

    find("#search").send_keys("Site-123")

    listed = firefox.find_elements("css selector", "#row-table tbody th")
    assert {row.text.removesuffix("novel") for row in listed} == set(
        rows["site"][rows["unit"] == rows["unit"][123]]
    )
    find("#clear").send_keys(ENTER)
    assert not find("#listing").is_displayed()
    assert firefox.get_active_element() == find("#search")


def test_a_class_is_selected_and_nothing_overflows(firefox, find):
    find(".plane [data-level='2']").click()

    assert find("#listing-title").text.startswith("habitat: run · ")
    assert len(firefox.find_elements("css selector", "#main-map .pin")) >= 3
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_back_and_a_reload_keep_the_layer_and_the_cut(firefox, find, fitted):
    row, column = divmod(int(pd.read_csv(fitted / "units.csv")["hits"].idxmax()), 8)
    place = (column + 0.5 + row % 2 / 2) / 8.5, (1.5 * row + 1) / 8
    pixel = """const [c, x, y] = arguments;
        return [...c.getContext("2d").getImageData(x * c.width, y * c.height, 1, 1).data.slice(0, 3)]"""
    find(".switch label:nth-child(2)").click()
    find("#cluster-count").send_keys("\ue014")  # the right arrow

    for come_back in (lambda: (firefox.navigate("about:blank"), firefox.go_back()), firefox.refresh):
        come_back()
        color = firefox.execute_script(pixel, [find("#main-map canvas"), *place], sandbox=None)
        assert f"#{bytes(color).hex()}" == ramp("counts")[-1]
        assert find(".switch input:checked + span").text == "Rows per cell"
        assert find(".panel output:not([hidden])").text == "4"
