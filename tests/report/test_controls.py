"""The pins, the search, the focus, the history and the planes' controls, as a reader meets them."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

import kartta

FOCUSED = "document.activeElement"


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    kinds = np.arange(120) % 3
    table = pd.DataFrame(rng.normal(size=(120, 20)) + 3 * rng.normal(size=(3, 20))[kinds]).add_prefix(
        "taxon "
    )
    table.insert(0, "site", ["Greece", "Greenland", *(f"S{n:03}" for n in range(2, 120))])
    table.iloc[1, 1:] = np.nan
    habitats = np.array(["pool", "rapid", "run"])[np.where(np.arange(120) % 10, kinds, 0)]
    return table.assign(habitat=habitats, bank=np.array(["clay", "rock", "sand"])[kinds])


@pytest.fixture(scope="module")
def atlas(survey):
    return kartta.fit(survey, id="site", label="habitat", shape=(12, 20), clusters=13)


@pytest.fixture(scope="module")
def rows(atlas, survey):
    return survey.join(atlas.assign(survey))


@pytest.fixture(scope="module")
def report(atlas, tmp_path_factory):
    path = tmp_path_factory.mktemp("controls") / "report.html"
    atlas.report(path)
    return path


@pytest.fixture
def page(open_page, report):
    return open_page(report, 390)


def listed_ids(page):
    return page.eval_on_selector_all("#row-table tbody th", "ids => ids.map(id => id.firstChild.data)")


def pins_of(page, selector):
    """The pins' numbers, and their middles in pixels from the map's corner."""
    pins = page.locator(selector).evaluate(
        """map => [...map.querySelectorAll(".pin")].map(pin => {
            const [box, all] = [pin, map].map(each => each.getBoundingClientRect());
            return [+pin.textContent, box.x + box.width / 2 - all.x, box.y + box.height / 2 - all.y];
        })"""
    )
    return {pin[0] for pin in pins}, np.array(pins)[:, 1:]


def test_pins_hide_neither_each_other_nor_new_rows(page, open_atlas, atlas, survey):
    for selector in ("#cover-map", "#main-map"):
        numbers, middles = pins_of(page, selector)
        assert numbers == set(range(13)) and pdist(middles).min() >= 22

    # One new row in each cell that a pin belongs to.
    units = page.evaluate("currentCut().pins")
    new = atlas.weights.iloc[units].assign(site="new")
    page = open_atlas(atlas, 390, rows=atlas.place(new))
    row, column = np.divmod(atlas.assign(new)["unit"].to_numpy(), 20)
    cell = page.locator("#main-map").bounding_box()["width"] / 20.5
    dots = cell * np.column_stack([column + 0.5 + row % 2 / 2, (1.5 * row + 1) / 3**0.5])
    assert cdist(pins_of(page, "#main-map")[1], dots).min() >= 10 + 0.4 * cell

    page.locator("#cluster-count").fill("3")
    assert page.inner_text(".panel code:visible") == "kartta recut MODEL --clusters 4"


@pytest.mark.parametrize("text", ["Greenland", "Greenwich"])
def test_what_the_first_letters_found_does_not_stay_selected(page, text):
    page.fill("#search", "Greec")
    assert page.inner_text("#row-table .found th").startswith("Greece")

    page.fill("#search", text)

    assert page.is_hidden("#listing") and page.is_hidden("#selection-bar")


def test_a_row_alone_in_its_cell_is_offered_the_nearest_rows(page, atlas, rows, survey):
    placed = rows[rows["unit"] >= 0]
    lone = placed.drop_duplicates("unit", keep=False).index[3]
    scaled = atlas.scaled(survey)
    nearest = placed["site"].iloc[cdist(scaled[[lone]], scaled[placed.index])[0].argsort()[1:6]].tolist()

    page.fill("#search", rows["site"][lone])

    assert page.locator("#similar button").all_inner_texts() == nearest
    assert "not its rows' means" in page.inner_text("#cell-caption")
    page.locator("#similar button").first.press("Enter")
    assert listed_ids(page)[0] == nearest[0]
    assert page.evaluate(f"{FOCUSED}.id") == "listing"


def test_the_focus_is_never_under_the_selection_bar_and_survives_clearing(page):
    page.set_viewport_size({"width": 390, "height": 844})
    is_clear = f"""{FOCUSED}.getBoundingClientRect().bottom
        <= document.querySelector("#selection-bar").getBoundingClientRect().top"""
    last = page.locator(".cluster-keys button:visible").last
    last.evaluate("key => { key.focus(); scrollBy(0, key.getBoundingClientRect().bottom - 820) }")

    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
        assert page.evaluate(is_clear), key
    assert page.evaluate(f"{FOCUSED}.id") == "download"
    page.keyboard.press("Escape")
    assert last.evaluate(f"key => key === {FOCUSED}")
    page.keyboard.press("Enter")
    page.press("#clear", "Enter")
    assert page.is_hidden("#listing") and last.evaluate(f"key => key === {FOCUSED}")


def test_back_and_a_reload_keep_the_choices_but_not_for_another_report(open_page, atlas, report, tmp_path):
    (path := tmp_path / "report.html").write_bytes(report.read_bytes())
    page = open_page(path)
    page.select_option("#variable", label="taxon 3")
    page.locator("#cluster-count").fill("4")
    page.click(".cluster-keys [data-cluster='2']:visible")
    page.fill("#plane-filter", "bank")
    picture = "document.querySelector('#main-map canvas').toDataURL()"
    before = page.evaluate(picture)

    for come_back in (lambda: (page.goto("about:blank"), page.go_back()), page.reload):
        come_back()
        assert page.evaluate(picture) == before
        assert page.inner_text("#legends h3:visible") == page.inner_text("#variable :checked") == "taxon 3"
        assert page.input_value("#cluster-count") == "4" and page.locator(".sentence:visible").count() == 5
        assert page.inner_text("#listing-title").startswith("Cluster 2 ")
        assert page.input_value("#plane-filter") == "bank" and page.locator(".plane:visible").count() == 1
    atlas.recut(2).report(path)
    page.reload()
    assert page.locator(".sentence:visible").count() == 2 and page.is_hidden("#listing")


def test_many_planes_start_with_the_labels_and_have_a_filter(page):
    names = page.locator(".plane:visible figcaption")
    assert names.first.inner_text() == "habitat"

    page.fill("#plane-filter", "ON 19, Habit")

    assert names.all_inner_texts() == ["habitat", "taxon 19"]
    assert page.inner_text("#plane-count") == "2 of 22"
    assert page.inner_text(".difference:visible").startswith("Differs strongly by cluster")


def test_the_descriptions_have_the_number_of_clusters_beside_them(page):
    page.locator("#clusters input").fill("2")

    slider, first = (
        page.locator(f"#clusters {part}:visible").first.bounding_box() for part in ("input", "li")
    )
    assert 0 < first["y"] - slider["y"] < 150
    assert page.locator(".sentence:visible").count() == 3 and page.input_value("#cluster-count") == "2"


def test_a_class_in_a_legend_is_marked_and_a_labels_rows_are_listed(page, rows):
    placed = rows[rows["unit"] >= 0]
    rapid = placed[placed["habitat"] == "rapid"]

    page.locator(".plane .keys button", has_text="rapid").click()

    assert page.inner_text("#listing-title") == f"habitat: rapid · {len(rapid)} rows"
    assert listed_ids(page) == rapid["site"].tolist()
    marked = page.evaluate(
        """centres.flatMap(([x, y], unit) =>
            document.querySelector("#selected").isPointInFill(new DOMPoint(x, y)) ? [unit] : [])"""
    )
    shares = (placed["habitat"] == "rapid").groupby(placed["unit"]).mean()
    assert marked == shares.index[shares > len(rapid) / len(placed)].tolist()
    page.locator(".plane .keys button", has_text="rock").click()
    assert page.inner_text("#listing-title").startswith("Cells of bank: rock · ")
    page.locator(".plane [aria-pressed=true]").click()
    assert page.is_hidden("#listing")
