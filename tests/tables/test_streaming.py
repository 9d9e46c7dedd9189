"""A file read in many small pieces equals the same file read in one."""

import numpy as np
import pandas as pd
import pytest

from kartta import DataError, read_table
from kartta.tables import open_table, raw, spool, table
from kartta.tables.formats.delimited import reading as delimited

N = 600


@pytest.fixture
def small_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(delimited, "PIECE_CHARS", 500)
        monkeypatch.setattr(raw, "BLOCK_CELLS", 100)
        monkeypatch.setattr(spool, "MEMORY_BYTES", 2000)
        monkeypatch.setattr(table, "CHUNK_BYTES", 1000)

    return shrink


def save(tmp_path, cells, end=""):
    rows = "".join(f"{i}\t{cell}\t{i % 7}.25\n" for i, cell in enumerate(cells))
    (tmp_path / "t.tsv").write_text(f"n\tx\ty\n{rows}{end}", encoding="utf-8")
    return tmp_path / "t.tsv"


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        ("2", ["2.5"], 2.0, 2.5),
        ("2", ["2,5"], 2.0, 2.5),
        ("2", ["NA", "3"], 2.0, 3.0),
        ("2", ["007"], "2", "007"),
        ("2", ["12345678901234567"], "2", "12345678901234567"),
        ("2", ["+358401234567"], "2", "+358401234567"),
        ("1.50", ["word"] * 5 * N, "1.50", "word"),
        ("NA", ["ZA"], "NA", "ZA"),
        ("1,234", ["1,234,567"], 1234, 1234567),
        ("1,234", ["0,5"], 1.234, 0.5),
        ("0.5", ["1 234.5"], 0.5, 1234.5),
        ('"two\nlines"', ['"and ""more""\n\nlines"'], "two\nlines", 'and "more"\n\nlines'),
    ],
)
def test_a_late_change_of_type(tmp_path, small_pieces, early, late, first, last):
    path = save(tmp_path, [early] * N + late)
    whole = read_table(path)
    small_pieces()
    with open_table(path) as streamed:
        chunks = list(streamed)
        assert len(chunks) > 5
        assert all(chunk.dtypes.equals(chunks[0].dtypes) for chunk in chunks)
        pd.testing.assert_frame_equal(pd.concat(chunks), whole)
        pd.testing.assert_frame_equal(pd.concat(streamed), whole)
    assert whole["x"].iloc[[0, -1]].tolist() == [first, last]


@pytest.mark.parametrize(
    ("early", "late"), [("0.5", "oops"), ("0.5", "inf"), ("0.5", "0,5"), ("2", "0x1F"), ("2", "1\t2")]
)
def test_a_late_fault_names_its_row(tmp_path, small_pieces, early, late):
    small_pieces()
    with pytest.raises(DataError, match=f"[Rr]ow {N + 2}"):
        read_table(save(tmp_path, [early] * N + [late] + [early] * N))


def test_numbers_that_follow_many_words_are_not_taken_for_text(tmp_path, small_pieces):
    small_pieces()
    with pytest.raises(DataError, match="'pending' in row 2"):
        read_table(save(tmp_path, ["pending"] * 3 * N + ["0.5"] * 2 * N))


def test_late_margins(tmp_path, small_pieces):
    small_pieces()
    read = read_table(save(tmp_path, ["0.5"] * N, "NA\tNA\tNA\n\n5\t1\t1\nTotal\t1\t2\n\nSource: none\n"))
    assert (len(read), read.isna().sum().sum(), len(read.attrs["notes"])) == (N + 2, 3, 2)


def test_text_is_parsed_once(tmp_path, small_pieces, monkeypatch):
    small_pieces()
    passes, pieces = [], delimited._pieces
    monkeypatch.setattr(delimited, "_pieces", lambda *args: passes.append(1) or pieces(*args))
    streamed = open_table(save(tmp_path, ["2"] * N + ["2.5"]))
    assert sum(len(one) + len(other) for one, other in zip(streamed, streamed, strict=True)) == 2 * (N + 1)
    assert len(passes) == 1


def test_npy(tmp_path, small_pieces):
    small_pieces()
    array = np.random.default_rng(0).normal(size=(N, 3)).astype(">f4")
    np.save(tmp_path / "a.npy", np.asfortranarray(array))
    np.testing.assert_array_equal(pd.concat(open_table(tmp_path / "a.npy")), array)
    np.save(tmp_path / "b.npy", np.array([(1.5, "007")], [("x", float), ("id", "U3")]))
    assert read_table(tmp_path / "b.npy").to_dict("list") == {"x": [1.5], "id": ["007"]}


@pytest.mark.parametrize("array", [np.array([{}]), np.zeros((2, 2, 2)), np.zeros((0, 2))])
def test_npy_that_is_no_table(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(DataError):
        read_table(tmp_path / "a.npy")


def test_parquet_folder_keeps_order_and_every_column(tmp_path):
    for i in range(12):
        (folder := tmp_path / f"site={'ab'[i // 11]}").mkdir(exist_ok=True)
        part = pd.DataFrame({"x": [i if i < 11 else 11.5]} | ({"late": ["new"]} if i == 11 else {}))
        part.to_parquet(folder / f"part.{i}.parquet")
    (tmp_path / "_SUCCESS").touch()
    read = read_table(tmp_path).fillna("")
    assert read.to_dict("list") == {
        "x": [*range(11), 11.5],
        "site": [*"a" * 11, "b"],
        "late": [""] * 11 + ["new"],
    }


def with_totals(place, label, width, seed):
    """Rows of signed and positive numbers, and a file that has them with their totals."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(-99, 100, (N, width)) + 100 * (np.arange(width) % 3 > 0)
    cuts = np.sort(rng.choice(np.arange(10, N - 10, 3), 12, replace=False)) if "groups" in place else []
    lines = [("site", [f"x{j}" for j in range(width)])] + [(label, rows.sum(axis=0))] * ("top" in place)
    for group in np.split(rows, cuts):
        lines += [("a", row) for row in group] + [("Subtotal", group.sum(axis=0))] * ("groups" in place)
    lines += [(label, rows.sum(axis=0))] * ("end" in place)
    return rows, "".join(",".join([name, *map(str, cells)]) + "\n" for name, cells in lines)


@pytest.mark.parametrize("width", [3, 100])
@pytest.mark.parametrize(
    ("place", "label"),
    [("top", ""), ("end", ""), ("top", "Ukupno"), ("top", "Total"), ("groups", ""), ("groups end", "Итого")],
)
def test_totals_are_found_wherever_the_pieces_are_cut(tmp_path, monkeypatch, place, label, width):
    rows, text = with_totals(place, label, width, seed=width)
    (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
    for size in len(text), 250 * width, 170 * width:
        monkeypatch.setattr(delimited, "PIECE_CHARS", size // (1 + width // 32))
        found = read_table(path)
        np.testing.assert_array_equal(found.iloc[:, 1:], rows)
        assert all(note.startswith("Set aside") for note in found.attrs["notes"])


def test_the_sum_of_one_piece_is_no_total(tmp_path, monkeypatch):
    rows = np.random.default_rng(0).integers(10, 100, (N, 3))
    monkeypatch.setattr(delimited, "PIECE_CHARS", 9 * 400 - 1)  # the last piece has 200 of the rows
    lines = ["a,b,c", *(",".join(map(str, row)) for row in [*rows, rows[400:].sum(axis=0)])]
    (path := tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
    assert len(read_table(path)) == N + 1
