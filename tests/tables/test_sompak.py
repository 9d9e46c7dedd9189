import numpy as np
import pytest

from kartta import DataError, UsageError, read_table
from kartta.tables import SompakCodebook, open_table, read_codebook, write_codebook

CODEBOOK = "2 hexa 3 2 bubble\n# a comment\n0 0 ant\n1 0\n2 0 bee wasp \n0.5 1\n1.5 1\n2.5 1e-13 07\n"


def save(tmp_path, text, name="map.cod"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize("header", ["2", "2 rect 2 2 gaussian"])
def test_data_file(tmp_path, header):
    path = save(tmp_path, f"# made up\n{header}\n#n a b\n1.234 x 01\nNaN 2 x more\n\n3 4\n", "data.dat")
    table = open_table(path)
    assert (table.numeric, table.labels) == (["a", "b"], ["label", "label_2"])
    np.testing.assert_array_equal(table.frame()[["a", "b"]], [[1.234, np.nan], [np.nan, 2], [3, 4]])
    assert table.frame()["label"].tolist()[:2] == ["01", "x"]


@pytest.mark.parametrize("text", ["a b\n1 2\n3 4\n", "3\n4\n"])
def test_other_dat_files_are_plain_text(tmp_path, text):
    assert len(read_table(save(tmp_path, text, "data.dat"))) == 2


def test_a_short_row(tmp_path):
    with pytest.raises(DataError, match="Row 3 has 2 values"):
        read_table(save(tmp_path, "3\n1 2 3\n1 2\n", "data.dat"))


def test_codebook_axes_and_labels(tmp_path):
    book = read_codebook(save(tmp_path, CODEBOOK))
    assert (book.shape, book.topology, book.neighborhood) == ((2, 3), "hex", "bubble")
    assert book.weights.reshape(2, 3, 2)[1, 0].tolist() == [0.5, 1]
    assert book.labels == (("ant",), (), ("bee", "wasp"), (), (), ("07",))


def test_codebook_round_trip_is_exact(tmp_path):
    weights = np.random.default_rng(0).normal(size=(6, 2)) * [1e-20, 1e20]
    write_codebook(
        SompakCodebook(weights, (2, 3), "rect", names=["sepal length", "pH"]), tmp_path / "map.cod"
    )
    assert (tmp_path / "map.cod").read_text(encoding="utf-8").startswith("2 rect 3 2 gaussian\n")
    book = read_codebook(tmp_path / "map.cod")
    np.testing.assert_array_equal(book.weights, weights)
    assert (book.shape, book.topology, book.names) == ((2, 3), "rect", ("sepal_length", "pH"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hexa", "tri", "does not start"),
        ("3 2", "3 3", "9 rows"),
        ("3 2", "2 2", "4 rows"),
        ("3 2", "100000 100000", "units"),
        ("1.5 1", "1.5 x", "'x' in row 7"),
    ],
)
def test_bad_codebook(tmp_path, old, new, message):
    with pytest.raises(DataError, match=message):
        read_codebook(save(tmp_path, CODEBOOK.replace(old, new)))


def test_a_map_that_the_format_cannot_hold(tmp_path):
    with pytest.raises(UsageError, match="hex or rect"):
        write_codebook(SompakCodebook(np.zeros((4, 1)), (2, 2), "random"), tmp_path / "map.cod")
