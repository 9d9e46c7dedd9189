"""The report as a reader uses it, checked against the tables written beside it."""

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta.plot.colors import ramp

ROWS, COLUMNS = 5, 8


@pytest.fixture
def page(open_page, fitted):
    return open_page(fitted / "report.html")


@pytest.fixture(scope="module")
def rows(fitted):
    return pd.read_csv(fitted / "rows.csv")


@pytest.fixture(scope="module")
def units(fitted):
    return pd.read_csv(fitted / "units.csv")


def place_of(unit):
    """A cell's centre as shares of the picture, from the textbook's hexagons and not from the page."""
    row, column = divmod(unit, COLUMNS)
    return (column + 0.5 + row % 2 / 2) / (COLUMNS + 0.5), (1.5 * row + 1) / (1.5 * ROWS + 0.5)


def point_at(page, unit, selector="#main-map"):
    picture = page.locator(selector).first
    picture.scroll_into_view_if_needed()
    box, (x, y) = picture.bounding_box(), place_of(unit)
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def color_at(page, unit, selector):
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]"
    return "#" + bytes(page.locator(f"{selector} canvas").evaluate(read, list(place_of(unit)))[:3]).hex()


def listed_ids(page):
    return page.eval_on_selector_all("#row-table tbody th", "ids => ids.map(id => id.firstChild.data)")


def downloaded(page, **options):
    with page.expect_download() as download:
        page.click("#download")
    return pd.read_csv(download.value.path(), **options)


def choose_clusters(page, k):
    page.locator("#cluster-count").fill(str(k - 1))


def test_every_cell_lists_exactly_its_rows_of_rows_csv(page, rows):
    point_at(page, 0)
    box = page.locator("#main-map").bounding_box()
    for unit in range(ROWS * COLUMNS):
        x, y = place_of(unit)
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        assert listed_ids(page) == rows["site"][rows["unit"] == unit].tolist(), unit


def test_hover_shows_the_values_of_units_csv(page, units):
    page.mouse.move(*point_at(page, 12))

    assert page.inner_text("#tooltip strong").startswith(f"Cell 12 · {units['hits'][12]} row")
    shown = dict(
        zip(*(page.locator(f"#tooltip {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True)
    )
    assert list(shown) == ["depth", "pH", "flow"]
    for name, text in shown.items():
        assert float(text) == pytest.approx(units[name][12], rel=0.005)
        assert page.locator(".plane", has_text=name).locator(".ticks b").inner_text() == text
    page.mouse.move(0, 0)
    assert page.is_hidden("#tooltip")


def test_a_click_on_one_plane_marks_the_cell_on_all(page):
    page.mouse.click(*point_at(page, 27, ".plane .map"))

    middles = page.eval_on_selector_all(
        ".map",
        """maps => maps.map(map => {
            const all = map.getBoundingClientRect();
            const { x, y, width, height } = map.querySelector(".selected").getBoundingClientRect();
            return [(x + width / 2 - all.x) / all.width, (y + height / 2 - all.y) / all.height];
        })""",
    )
    assert len(middles) == 6  # the cover, the large map, three variables and the label
    np.testing.assert_allclose(middles, [place_of(27)] * 6, atol=0.01)


def test_the_layer_switch_paints_each_value_in_its_own_cell(page, units):
    page.select_option("#variable", label="flow")

    assert color_at(page, units["flow"].idxmax(), "#main-map") == ramp("values")[-1]
    assert color_at(page, units["flow"].idxmin(), "#main-map") == ramp("values")[0]
    assert page.locator("#legends h3:visible").inner_text() == "flow"
    page.get_by_label("Rows per cell", exact=True).check()
    assert color_at(page, units["hits"].idxmax(), "#main-map") == ramp("counts")[-1]
    assert color_at(page, units["hits"].idxmin(), "#main-map") == "#ffffff"


def test_a_class_is_painted_in_the_colour_of_its_key(page, rows):
    page.get_by_label("habitat", exact=True).check()

    for habitat, found in rows[rows["unit"] >= 0].groupby("habitat"):
        key = page.locator("#legends li:visible", has_text=habitat).locator("i").get_attribute("style")
        assert color_at(page, int(found["unit"].mode()[0]), "#main-map") in key


def test_search_finds_a_row_and_its_cell(page, rows):
    page.fill("#search", " site-123")

    assert page.inner_text("#listing-title").startswith(f"Cell {rows['unit'][123]} ")
    assert page.inner_text("#row-table .found th") == "Site-123"
    page.fill("#search", "Site-19")
    assert page.locator("#matches button").count() == 8
    assert page.inner_text("#matches").endswith("and 2 more")
    page.fill("#search", "Site-009")
    assert page.inner_text("#matches") == "Site-009 lies in no cell"
    page.fill("#search", "nowhere")
    assert page.inner_text("#matches") == "No such row."


def test_the_shown_option_reproduces_another_number_of_clusters(page, fitted, command, tmp_path):
    choose_clusters(page, 5)
    option = page.inner_text(".panel code:visible")
    arguments = page.inner_text("#command").replace("...", "landowner").split()[3:]
    command("fit", fitted.parent / "sites.csv", "-o", tmp_path / "five", *arguments, *option.split())
    rows, clusters = (pd.read_csv(tmp_path / "five" / f"{name}.csv") for name in ("rows", "clusters"))

    assert option == "--clusters 5"
    assert "5 clusters" in page.inner_text("h1:visible")
    assert page.locator(".sentence:visible").all_inner_texts() == clusters["description"].tolist()
    for cluster in range(5):
        page.click(f".cluster-keys [data-cluster='{cluster}']:visible")
        assert listed_ids(page) == rows["site"][rows["cluster"] == cluster].tolist()
        inside, outside = rows["cluster"] == cluster, ~rows["cluster"].isin([cluster, -1])
        for trait in (
            page.locator(".clusters:visible > li").nth(cluster).locator("tbody tr").all_inner_texts()
        ):
            name, mean, other_mean = trait.split()
            assert float(mean) == pytest.approx(rows[name][inside].mean(), rel=0.005)
            assert float(other_mean) == pytest.approx(rows[name][outside].mean(), rel=0.005)


def test_the_download_is_the_selection_in_rows_csv(page, rows):
    page.click(".clusters [data-cluster='1']:visible")

    table = downloaded(page)

    expected = rows[rows["cluster"] == 1].assign(row=lambda kept: kept.index + 2)  # below the header
    assert list(table) == ["site", "depth", "pH", "flow", "habitat", "row", "unit", "cluster", "novel"]
    pd.testing.assert_frame_equal(table, expected[list(table)].reset_index(drop=True), check_dtype=False)


def test_the_keyboard_alone_selects_a_cell_and_changes_the_clusters(page, rows):
    page.focus("#variable")
    for key in ["Tab", "ArrowUp", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"]:
        page.keyboard.press(key)

    assert listed_ids(page) == rows["site"][rows["unit"] == COLUMNS + 2].tolist()
    assert page.text_content("#announcer").startswith("Cell 10 ")
    for key in ["Escape", "Tab", "Tab", "ArrowLeft"]:
        page.keyboard.press(key)
    assert page.is_hidden("#listing")
    assert page.inner_text(".panel code:visible") == "--clusters 2"


def test_a_novel_row_is_explained_and_leads_to_its_cell(page, rows):
    first = page.locator("#novel tbody tr").first

    assert first.inner_text().split("\t") == ["Site-007", str(rows["unit"][7]), rows["novel_because"][7]]
    assert page.inner_text("#novel p").startswith(f"{rows['novel'].sum()} of 200 rows ")
    assert page.inner_text("#sample-note") == "1 row had too few values to be placed in a cell: Site-009."
    first.locator("button").click()
    assert page.inner_text("#row-table .found th").startswith("Site-007")


def test_new_rows_are_shown_on_the_old_map(open_page, fitted, sites, command, tmp_path):
    new = sites.iloc[20:50].drop(columns="habitat").assign(site=lambda t: "New" + t["site"])
    new.loc[25, "flow"] = 9000
    new.to_csv(tmp_path / "new.csv", index=False)
    command("apply", fitted / "model.kartta", tmp_path / "new.csv", "-o", tmp_path / "placed.csv", "--report")
    placed = pd.read_csv(tmp_path / "placed.csv")

    page = open_page(tmp_path / "placed.html")
    page.mouse.click(*point_at(page, placed["unit"][0]))

    assert page.inner_text("h1").startswith(f"{placed['novel'].sum()} of 30 new rows")
    assert page.locator("#novel tbody th").first.inner_text() == "NewSite-025"
    here = placed[placed["unit"] == placed["unit"][0]]
    assert listed_ids(page) == here["site"].tolist()
    assert downloaded(page)["predicted_habitat"].tolist() == here["predicted_habitat"].tolist()
    assert "Private person" not in page.content()


def test_a_loaded_model_can_be_explored_without_rows(open_atlas, fitted, units):
    page = open_atlas(kartta.load(fitted / "model.kartta"))
    page.mouse.click(*point_at(page, 0))
    choose_clusters(page, 4)

    assert page.inner_text("#listing-title") == f"Cell 0 · {units['hits'][0]} rows"
    assert page.locator(".sentence:visible").count() == 4
    assert page.locator("#search, #download").count() == 0


def test_users_text_stays_text_on_the_page_and_in_the_download(open_atlas):
    texts = [
        "</script><script>alert(1)</script>",
        "<!--<script>",
        "=1+1",
        "@x",
        "-a",
        "'=b",
        'a,"b";\nc',
        "$x^$",
    ]
    names = ["<img src=x>", "=SUM(A1)", "{{ 7 * 7 }} глубина"]
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 3)).round(3), columns=names)
    table["<b>id"], table["</style>"] = [f"{text} {n}" for n, text in enumerate(texts * 5)], texts * 5
    table["long id"] = 2**60 + np.arange(40)
    atlas = kartta.fit(table, id="<b>id", label=["</style>", "long id"], clusters=1, names=["<i>all</i>"])

    page = open_atlas(atlas)
    page.click(".cluster-keys button:visible")

    assert page.locator("main img, main script, main style, b:text('id'), i:text('all')").count() == 0
    assert sorted(page.locator(".plane figcaption button").all_text_contents()[:3]) == sorted(names)
    assert listed_ids(page) == table["<b>id"].tolist()
    assert page.inner_text("#listing-title") == "<i>all</i> · 40 rows"
    saved = downloaded(page)
    assert saved.columns[1] == "'=SUM(A1)"
    assert saved["</style>"][:8].tolist() == [*texts[:2], "'=1+1", "'@x", "'-a", "''=b", *texts[6:]]
    assert saved["'=SUM(A1)"].tolist() == table["=SUM(A1)"].tolist()
    assert saved["long id"].tolist() == table["long id"].tolist()


def test_the_download_keeps_decimal_commas(open_atlas, sites, tmp_path):
    sites.to_csv(tmp_path / "sites.csv", sep=";", decimal=",", index=False)
    page = open_atlas(kartta.fit(tmp_path / "sites.csv", clusters=1))
    page.click(".cluster-keys button:visible")

    assert downloaded(page, sep=";", decimal=",")["pH"].tolist() == sites["pH"].dropna().tolist()


def test_a_sample_says_so_and_counts_all_rows(open_atlas, tmp_path):
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(2000, 2)), columns=["x", "y"])
    table["remark"] = [f"{n % 2} {'ж' * 3000}" for n in range(2000)]
    table["id"] = [f"r{n}" for n in range(2000)]

    page = open_atlas(kartta.fit(table, id="id", label="remark", shape=(3, 4), clusters=1))
    page.click(".cluster-keys button:visible")

    assert (tmp_path / "report.html").stat().st_size < 6e6  # the table is 12 MB
    assert page.inner_text("#listing-title") == "Cluster 0 · 2,000 rows"
    kept = downloaded(page)
    assert f"a sample of {len(kept):,} of the 2,000 rows" in page.inner_text("#sample-note")
    assert kept["row"].mean() == pytest.approx(1000, abs=100)
    before = len(listed_ids(page))
    page.click("#more")
    assert listed_ids(page) == kept["id"][: 2 * before].tolist()


def test_two_atlases_in_a_notebook_keep_to_their_frames(open_page, sites, tmp_path):
    view = kartta.fit(sites, clusters=3)._repr_html_()
    (tmp_path / "notebook.html").write_text(
        f"<meta charset=utf-8><h1>Notes</h1>{view}{view}", encoding="utf-8"
    )
    page = open_page(tmp_path / "notebook.html")
    first, second = (page.frame_locator("iframe").nth(n) for n in range(2))

    first.locator("nav a[href='#map']").click()
    first.locator("#cluster-count").fill("4")

    assert first.locator(".sentence:visible").count() == 5
    assert second.locator(".sentence:visible").count() == 3
    assert page.evaluate("typeof data") == "undefined"
    assert page.locator("h1").all_inner_texts() == ["Notes"]
    second.locator(".cluster-keys [data-cluster='2']:visible").click()
    with page.expect_download() as download:
        second.locator("#download").click()
    assert len(pd.read_csv(download.value.path())) == second.locator("#row-table tbody tr").count()


@pytest.mark.parametrize(
    "options", [{"shape": (1, 9)}, {"shape": (40, 40)}, {"shape": (9, 4), "topology": "rect"}], ids=str
)
def test_nothing_overflows_or_collides_on_a_phone(open_atlas, sites, options):
    table = sites.rename(columns={"depth": "Глубина_" * 8}).assign(
        flow=1e4 * sites["flow"], pH=sites["pH"] / 1e4
    )
    page = open_atlas(kartta.fit(table, id="site", label=["habitat"], clusters=3, **options), width=360)
    page.click(".cluster-keys button:visible")

    assert page.evaluate("document.documentElement.scrollWidth") == 360
    legends = page.eval_on_selector_all(
        ".plane .ticks",
        """legends => legends.map(legend => [...legend.querySelectorAll("span")]
            .map(tick => tick.getBoundingClientRect()).flatMap(box => [box.left, box.right]))""",
    )
    assert len(legends) == 3
    for ends in legends:
        assert len(ends) >= 4
        assert ends == sorted(ends)


def test_print_has_every_plane_painted_and_no_controls(open_atlas):
    table = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 80))).add_prefix("taxon ")
    page = open_atlas(kartta.fit(table, shape=(ROWS, COLUMNS)))

    page.pdf()
    page.emulate_media(media="print")

    opacities = page.eval_on_selector_all(
        ".plane canvas",
        "all => all.map(c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[3])",
    )
    assert len(opacities) == 80
    assert min(opacities) > 0
    assert page.locator("input:visible, select:visible").count() == 0
