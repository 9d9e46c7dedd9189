"""The formats of other tools give the table that was put into them, or a refusal that names them."""

import bz2
import gc
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

from kartta import DataError, UsageError, limits, read_table
from kartta.tables import SompakCodebook, open_table, read_codebook, write_codebook
from kartta.tables.formats import table_stem

NAMES = ["length", "width", "mass"]
X = np.random.default_rng(0).normal(5, 2, (40, 3)).round(2)
KINDS = ["кремень", "slate"] * 20
PLAIN = pd.DataFrame(X, columns=NAMES)
CSV = PLAIN.to_csv(index=False).encode()


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def lines(sep, *columns):
    return "".join(sep.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def assert_plain(table, *others, names=NAMES):
    assert list(table) == [*names, *others]
    np.testing.assert_array_equal(table[names], X)


def mat(variables, **options):
    scipy.io.savemat(file := io.BytesIO(), variables, **options)
    return file.getvalue()


def cells(texts):
    return np.array(texts, object).reshape(len(texts), -1)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("name", ["t.data", "t.dat", "t.txt"])
@pytest.mark.parametrize("first", ["3\n", ""])
def test_som_toolbox(read, name, first):
    table = read(name, f"{first}#n length width mass\n#l kind\n" + lines(" ", *X.T, KINDS))
    assert_plain(table, "kind")
    assert table.attrs["labels"] == ["kind"]


def test_other_data_files_are_plain_text(read):
    assert_plain(read("t.data", CSV))
    assert read("t.data", "1\n2\n5\n3\n").shape == (4, 1)
    assert read("t.data", "40\n" + lines(" ", *X.T), header_row=0).shape[1] == 3


def test_qualifiers_are_no_labels(read):
    table = read("t.dat", "3\n#l species\n1 2 3 a weight=3\n4 5 6 weight=2\n7 8 9 fixed=2,5 b\n1 5 2 a\n")
    assert table.shape == (4, 4)
    assert table["species"].isna().tolist() == [False, True, False, False]
    assert table["species"].dropna().tolist() == ["a", "b", "a"]
    assert "of 3 rows" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("n_features", "fits", "exact"), [(400, True, True), (784, True, False), (900, False, True)]
)
def test_codebook_lines_fit_som_pak_where_nine_digits_allow(tmp_path, n_features, fits, exact):
    weights = np.random.default_rng(0).uniform(0.1, 1, (4, n_features))
    names = tuple(f"піксель_{j}" for j in range(n_features))
    write_codebook(SompakCodebook(weights, (2, 2), names=names, labels=[["a"]] * 4), tmp_path / "m.cod")
    assert (max(map(len, (tmp_path / "m.cod").read_bytes().splitlines(True))) < 10_000) == fits
    book = read_codebook(tmp_path / "m.cod")
    assert book.names == names
    np.testing.assert_allclose(book.weights, weights, rtol=0 if exact else 5e-9)


ARFF = "% stones\n@RELATION s\n" + "".join(f"@attribute {name} REAL\n" for name in NAMES)


@pytest.mark.parametrize("sep", [",", ", ", "\t"])
def test_arff(read, sep):
    table = read("t.arff", ARFF + "@attribute kind{кремень,\n slate}\n\n@data\n" + lines(sep, *X.T, KINDS))
    assert_plain(table, "kind")
    assert (table.attrs["labels"], table["kind"].tolist()) == (["kind"], KINDS)


def test_arff_types_quotes_and_sparse_rows(read):
    header = "@relation r\n@attribute class {1,2}\n@attribute 'a b' numeric\n@attribute note string\n@data\n"
    table = read("t.arff", header + "2,1.234,'it\\'s, 5%'\n1,?,\"1E4\" % why\n{1 7, 2 x}\n{0 2,2 '?'}, {5}\n")
    assert table.attrs["labels"] == ["class"]
    assert table["class"].tolist() == ["2", "1", "1", "2"]
    np.testing.assert_array_equal(table["a b"], [1.234, np.nan, 7, 0])
    assert table["note"].tolist() == ["it's, 5%", "1E4", "x", "?"]
    with pytest.raises(DataError, match="Row 7 has 2 values"):
        read("t.arff", header + "1,2,a\n1,2\n")


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.to_json(orient=orient, indent=indent)
        for orient in ("records", "split", "columns", "index")
        for indent in (0, 2)
    ]
    + [
        PLAIN.to_json(orient="records", lines=True),
        PLAIN.to_json(orient="table", index=False),
        json.dumps(PLAIN.to_dict("list")),
        json.dumps([NAMES, *X.tolist()]),
        "\ufeff" + json.dumps({"status": "ok", "result": {"rows": PLAIN.to_dict("records")}}),
    ],
    ids=range(13),
)
def test_json(read, text):
    assert_plain(read("t.json", text))


def test_json_keys_may_be_nested_or_absent(read):
    text = '{"a": 1.5, "at": null}\n\n{"at": {"x": 2}, "tags": ["é"]}\n{"a": 3, "at": {"x": 4}}\n'
    table = read("t.jsonl", text)
    assert list(table) == ["a", "at.x", "tags"]
    np.testing.assert_array_equal(table[["a", "at.x"]], [[1.5, np.nan], [np.nan, 2], [3, 4]])
    assert table["tags"][1] == '["é"]'
    with pytest.raises(DataError, match="not valid JSON at line 5"):
        read("t.jsonl", text + '{"a": ')
    with pytest.raises(DataError, match="holds no table"):
        read("t.json", '{"a": 1}')


NUMBERED = ["column_1", "column_2", "column_3"]
ONE_HOT = np.eye(4)[np.arange(40) % 4]
TOOLBOX = {"data": X, "labels": cells(KINDS), "comp_names": cells(NAMES), "label_names": cells(["kind"])}


@pytest.mark.parametrize(
    ("variables", "names", "labels"),
    [
        ({"X": X, "n": 40}, NUMBERED, []),
        ({"P": X.T}, NUMBERED, []),
        ({"X": scipy.sparse.csc_array(X)}, NUMBERED, []),
        ({"species": cells(KINDS), "meas": X, "names": cells(NAMES).T}, NAMES, ["species"]),
        ({"X": X, "kind": KINDS, "y": np.arange(40.0), "cov": np.cov(X.T)}, NUMBERED, ["kind", "y"]),
        ({"inputs": X.T, "targets": ONE_HOT.T}, NUMBERED, ["targets"]),
        (dict(zip(NAMES, X.T, strict=True)) | {"kind": cells(KINDS)}, NAMES, ["kind"]),
        ({"s": np.rec.fromarrays(X.T, names=NAMES)}, NAMES, []),
        ({"sD": {"type": "som_data", **TOOLBOX, "comp_norm": cells([np.empty(0)] * 3)}}, NAMES, ["kind"]),
    ],
)
def test_matlab(read, variables, names, labels):
    table = read("t.mat", mat(variables, do_compression=True))
    assert_plain(table, *labels, names=names)
    assert table.attrs["labels"] == labels
    if "kind" in labels:
        assert table["kind"].tolist() == KINDS
    if "targets" in labels:
        assert table["targets"].tolist()[:5] == ["1", "2", "3", "4", "1"]


def test_matlab_version_4_and_text(read):
    assert_plain(read("t.mat", mat({"X": X}, format="4")), names=NUMBERED)
    assert_plain(read("t.mat", lines("  ", *X.T)), names=NUMBERED)


def test_matlab_choice_of_variable_and_of_samples(read):
    spectra = np.random.default_rng(0).normal(size=(30, 50))
    content = mat({"X": X, "S": spectra})
    with pytest.raises(DataError, match="sheet='S:rows' or sheet='S:columns'"):
        read("t.mat", content)
    assert read("t.mat", content, sheet="S:rows").shape == (30, 50)
    assert read("t.mat", content, sheet="S:columns").shape == (50, 30)
    assert "another variable: 'S'" in read("t.mat", content, sheet="X").attrs["notes"][0]
    assert read("t.mat", mat({"S": spectra, "octane": spectra[:, :1]})).shape == (30, 51)
    with pytest.raises(UsageError, match="can be 'X', 'S'"):
        read("t.mat", content, sheet="Y")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", gzip.compress(CSV)),
        ("t.csv", gzip.compress(CSV)),
        ("t.csv.bz2", bz2.compress(CSV)),
        ("t.csv.xz", lzma.compress(CSV)),
        ("t.csv.zst", pa.compress(CSV, "zstd", asbytes=True)),
        ("t.arff.gz", gzip.compress((ARFF + "@data\n" + lines(",", *X.T)).encode())),
        ("t.zip", zipped({"d/": "", "d/t.csv": CSV, "__MACOSX/d/._t.csv": "\0", "d/.DS_Store": "\0"})),
        ("t.zip", zipped({"README.txt": "Stones", "../t.parquet": PLAIN.to_parquet()})),
    ],
    ids=range(8),
)
def test_compressed(read, name, content, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert_plain(read(name, content))
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_zipped_workbook_keeps_its_sheets(read):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        (PLAIN + 1).to_excel(book, sheet_name="one", index=False)
        PLAIN.to_excel(book, sheet_name="two", index=False)
    assert_plain(read("t.zip", zipped({"t.xlsx": file.getvalue()}), sheet="two"))


def test_unpacking_is_bounded(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    assert_plain(read("t.gz", gzip.compress(CSV)))
    with pytest.raises(DataError, match="unpacks to over"):
        read("t.gz", gzip.compress(b"0,0\n" * 10**6))


def test_names_of_outputs():
    names = "x.csv", "x.csv.gz", "x.ZIP", "x.2024.zip", "x.v1.csv"
    assert [table_stem(Path(name)) for name in names] == ["x", "x", "x", "x.2024", "x.v1"]


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (a)")
    content = connection.serialize()
    connection.close()
    return content


NOISE = np.random.default_rng(0).bytes(3000)
REFUSED = [
    ("t", b"CDF\x01" + bytes(28), "NetCDF"),
    ("t.nc", b"\x89HDF\r\n\x1a\n" + NOISE, "NetCDF"),
    ("t.h5", b"\x89HDF\r\n\x1a\n" + NOISE, "HDF5"),
    ("t.sta", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "Statistica"),
    ("t.sav", b"$FL2@(#) SPSS DATA FILE" + NOISE, "SPSS"),
    ("t.dta", written(lambda file: PLAIN.to_stata(file, version=114)), "Stata"),
    ("t.dat", written(lambda file: PLAIN.to_stata(file, version=118)), "Stata"),
    ("t.sas7bdat", bytes(12) + b"\xc2\xea\x81\x60" + NOISE, "SAS"),
    ("t.rds", gzip.compress(b"X\n\0\0\0\3"), "R data"),
    ("t.feather", written(PLAIN.to_feather), "Feather"),
    ("t.pkl", pickle.dumps(PLAIN), "pickle"),
    ("t.db", database(), "SQLite"),
    ("t.las", b"# log\r\n~Version\r\nVERS. 2.0:\r\n", "LAS well log"),
    ("t.xls", PLAIN.to_html().encode(), "HTML"),
    ("t.tar.gz", written(tar), "tar archive"),
    ("t.7z", b"7z\xbc\xaf\x27\x1c" + NOISE, "7z"),
    ("t.dat", NOISE, "binary file"),
    ("t.bin", X.tobytes(), "binary file"),
    ("t.mat", b"MATLAB 7.3 MAT-file" + bytes(600), "version 7.3.*'-v7'"),
    ("t.mat", b"# Created by Octave 9\n# name: X\n", "Octave.*'-v7'"),
    ("t.mat", mat({"X": X})[:300], "cut short"),
    ("t.mat", mat({"name": "stones"}), "no matrix"),
    ("t.csv.gz", gzip.compress(CSV)[:-30], "cut short"),
    ("t.zip", zipped({"t.csv": CSV})[:-30], "cut short"),
    ("t.zip", zipped({}), "empty archive"),
    ("t.zip", zipped({"a.csv": CSV, "b.csv": CSV}), "a.csv, b.csv"),
    ("t.zip", zipped({"t.zip": zipped({"t.csv": CSV})}), "another archive"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusal_names_the_format(read, name, content, message):
    with pytest.raises(DataError, match=message) as raised:
        read(name, content)
    assert "encoding" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32-le", "cp1251"])
@pytest.mark.parametrize("name", ["t.sav", "t.dta", "t.mat", "t.json", "t.tab", "t.arff"])
def test_text_is_text_under_any_name(read, name, encoding):
    table = read(name, PLAIN.assign(вид=KINDS).to_csv(index=False).encode(encoding), encoding=encoding)
    assert_plain(table, "вид")


def test_a_delta_table_is_refused_with_its_partitions(tmp_path):
    (tmp_path / "year=1").mkdir()
    PLAIN.to_parquet(tmp_path / "year=1" / "part-0.parquet")
    assert len(read_table(tmp_path)) == 40
    (tmp_path / "_delta_log").mkdir()
    for folder in tmp_path, tmp_path / "year=1":
        with pytest.raises(DataError, match="Delta table"):
            read_table(folder)


@pytest.mark.parametrize(("name", "sep"), [("t.tab", "\t"), ("t.csv", ",")])
@pytest.mark.parametrize(
    "header",
    [
        "length,width,mass,kind,plot\nc,continuous,,0 1,c\n,unit=mm,,class,meta\n",
        "length,C#width,mass,cD#kind,mC#plot\n",
    ],
)
def test_orange(tmp_path, name, sep, header):
    rows = lines(sep, *X.T, [0, 1] * 20, [*X[1:, 0], "?"])
    (tmp_path / name).write_text(header.replace(",", sep) + rows, encoding="utf-8")
    with open_table(tmp_path / name) as table:
        assert_plain(table.frame(), "kind", "plot")
        assert (table.labels, table.untrained, table.numeric) == (["kind"], ["plot"], [*NAMES, "plot"])


def test_text_that_only_resembles_orange(read):
    assert read("t.csv", "grade,kind,n\nc,d,1\nm,i,2\nc,s,3\n").shape == (3, 3)
    assert list(read("t.csv", "C#dev,n\n1,2\n3,5\n")) == ["C#dev", "n"]


@pytest.mark.parametrize("sep", ["\t", " "])
def test_esom(tmp_path, sep):
    header = "# stones\n% 40\n% 6\n% 1,1,1,9,3,0,\n%length,width,mass,Key,Cls,old\n".replace(",", sep)
    rows = lines(sep, *X.T, range(1, 41), [1, 2] * 20, ["NaN", *X[1:, 0]])
    (tmp_path / "t.lrn").write_text(header + rows, encoding="utf-8")
    with open_table(tmp_path / "t.lrn") as table:
        assert_plain(table.frame(), "Key", "Cls", "old")
        assert (table.row_names, table.labels, table.untrained) == ("Key", ["Cls"], ["old"])


def test_fcs(tmp_path, read, monkeypatch):
    events = np.column_stack([X, np.arange(40)]).astype(np.float32)
    with (tmp_path / "t.fcs").open("wb") as file:
        flowio.create_fcs(
            file, events.ravel().tolist(), ["FSC-A", "FL1", "FL2", "Time"], ["", "CD4", "CD8", ""]
        )
    with open_table(tmp_path / "t.fcs") as table:
        assert (table.columns, table.untrained) == (["FSC-A", "CD4", "CD8", "Time"], ["Time"])
        np.testing.assert_array_equal(table.frame(), events)
    with pytest.raises(DataError, match="FlowIO cannot read"):
        read("cut.fcs", (tmp_path / "t.fcs").read_bytes()[:-100])
    monkeypatch.setitem(sys.modules, "flowio", None)
    with pytest.raises(DataError, match="pip install flowio"):
        read_table(tmp_path / "t.fcs")
