"""Text tables as people save them."""

import numpy as np
import pandas as pd
import pytest

import kartta
from kartta import DataError, UsageError, limits
from kartta.tables import Dialect, ReadOptions, open_table
from kartta.wording import command_spelling

NAN = np.nan
CLEAN = "site,depth,count\nnorth,1.5,3\nsouth,-20.25,7\neast,1234.5,11\nwest,0.5,2\n"
EXPECTED = {
    "site": ["north", "south", "east", "west"],
    "depth": [1.5, -20.25, 1234.5, 0.5],
    "count": [3, 7, 11, 2],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: kartta.read_table(save(content), **options)


def under_header(row):
    return CLEAN.replace("count\n", f"count\n{row}\n")


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "aligned decimal commas": EUROPEAN.replace(";", "  "),
    "aligned by tabs and spaces": CLEAN.replace("h,", "h\t\t").replace(",", " "),
    "savetxt header": "# " + CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",1234.5", ', "1,234.5"'),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Survey of May, 2024\n\n" + CLEAN,
    "title with commas over semicolons": "Survey, May, 2024;;\n" + EUROPEAN,
    "long title over aligned": "A survey of all four sites\n" + CLEAN.replace(",", " "),
    "export details": "Device,K7\nRate,100\nOperator,lab\n\n" + CLEAN,
    "padded export details": "Device,K7,\nRate,100,\n,,\n" + CLEAN,
    "long preamble": "".join(f"# setting {i}: on\n" for i in range(30)) + CLEAN,
    "group names": ",water,animals\n" + CLEAN,
    "units": under_header(",m,-"),
    "bracketed units": under_header("(name),(m),(n)"),
    "rule": under_header("----,-----,-----"),
    "blank rows": CLEAN.replace("\nsouth", "\n\n,,\n  \nsouth") + ",,\n\n",
    "comment": CLEAN.replace("east", "# moved inland\neast"),
    "blank columns": ",," + CLEAN.replace("\n", ",\n,,"),
    "trailing separator on data only": CLEAN.replace("\n", ",\n").replace("count,", "count"),
    "trailing separator on header only": CLEAN.replace("count", "count,"),
    "minus sign": CLEAN.replace("-", "−"),
    "brackets": CLEAN.replace("-20.25", "(20.25)"),
    "trailing minus": CLEAN.replace("-20.25", "20.25-"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "footnotes": CLEAN + "\nSource: the survey, part two, page nine, top\n* estimated\n",
    "padded footnote": CLEAN + ",,\nPreliminary,,\n",
    "total": CLEAN + "Total,1216.25,23\n",
    "total that is no sum": CLEAN + "Итого:,304.06,\n",
    "total on top": under_header("Total,1216.25,23"),
    "mean and deviation": CLEAN + "Mean,304.06,5.75\nSD,620.4,4.1\n",
    "subtotals": CLEAN.replace("east", "Inland total,-18.75,10\neast") + "Coast total,1235,13\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_same_as_the_clean_file(read, content):
    table = read(content)
    assert table.to_dict("list") == EXPECTED
    assert [dtype.kind for dtype in table.dtypes] == ["O", "f", "i"]


@pytest.mark.parametrize("name", ["title", "units", "footnotes", "total", "total on top", "subtotals"])
def test_no_row_is_dropped_without_a_note(read, name):
    assert len(read(SAME[name]).attrs["notes"]) >= 1
    assert read(CLEAN).attrs["notes"] == []


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "-", "n/a", "#DIV/0!", " "], [1] + [NAN] * 6),
        (["1", "n.a.", "2,5"], [1, NAN, 2.5]),
        ([".28", "1e-3", "+4", "5."], [0.28, 0.001, 4, 5]),
        (["12.5%", "100 %"], [0.125, 1]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["12,34,567.5", "2"], [1234567.5, 2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["007.5", "05"], [7.5, 5]),
    ],
)
def test_numbers(read, cells, expected):
    table = read("id\tx\n" + "".join(f"r{i}\t{cell}\n" for i, cell in enumerate(cells)))
    np.testing.assert_array_equal(table["x"], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "345"],
        ["12345678901234567890", "1", "2"],
        ["+358401234567", "+358401234568"],
        ["05.01.2024", "06.02.2024"],
        ["<18", "18-65", ">65"],
        ["10:30", "11:45"],
        ["NA", "EU", "None", "-"],
        ["0x1F", "0x20"],
        ["TRUE", "FALSE"],
        ['5" pipe', "it's"],
    ],
)
def test_text_stays_as_written(read, cells):
    assert read("x,y\n" + "".join(f"{cell},1.5\n" for cell in cells))["x"].tolist() == cells


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-20.25", "2O.25"), r"'depth' .* '2O.25' in row 3 .* missing='2O.25'"),
        (CLEAN.replace("1.5", "broken"), r"'depth' .* 'broken' in row 2"),
        (CLEAN.replace("0.5", "inf"), r"'depth' .* 'inf' in row 5"),
        (CLEAN.replace("0.5", "1e999"), r"'depth' .* '1e999' in row 5"),
        ("a,b\nx,oops\ny,1\nz,2\n", r"'b' .* 'oops' in row 2"),
        ("a,b\n1,low\n2,0.7\n3,low\n4,low\n", r"'b' .* 'low' in row 2"),
        (CLEAN + CLEAN, r"'depth' .* 'depth' in row 6"),
        (EUROPEAN.replace("0,5", "0.5"), r"two ways, '1,5' in row 2 and '0.5' in row 5"),
        (CLEAN.replace("0.5", "50%"), r"two ways, '1.5' in row 2 and '50%' in row 5"),
        ("a;b\nx;1.234\ny;567\n", r"'1.234' in row 2 .* decimal=','"),
        ("a\tb\nx\t1,234\ny\t2,567\n", r"'1,234' in row 2 .* decimal=','"),
        ("a\tb\nx\t1.234\ny\t567\n", r"'1.234' in row 2 .* decimal=','"),
        (CLEAN.replace("1234.5", "1,234.5"), "Row 4 has 4 cells"),
        (CLEAN.replace("-20.25,", ""), "Row 3 has 2 cells"),
        (CLEAN[:-3], "Row 5 has 2 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Row 2 has 4 cells"),
        (CLEAN.replace("south", '"south').replace("west", '"west'), "Row 3 has a quote"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Row 3 has a quote"),
        ("site,10,20,50\na,3,1,2\nb,5,9,4\nc,2,2,8\n", "header_row=1 .* header_row=0"),
        ("name,101,57\n" + "".join(f"s{i},0.{i},1.{i}\n" for i in range(5)), "header_row=1"),
        ("s,a,b\nx,lost,lost\ny,1.5,2.5\nz,2.5,3.5\n", "'lost' in row 2"),
        ("x,y,kind\n1,2,a\n3,45,b\n5,6", "Row 4 has 2 cells"),
        ("a,b\n", "no rows"),
        ("site;d.0,5,25;d.0,1\n", "no rows"),
        ("", "empty"),
        ("вид,n\nа,1\n".encode("cp1251"), "encoding='cp1251'"),
        (CLEAN.encode("utf-16"), "utf-16"),
        (CLEAN.encode("utf-16-le"), "utf-16"),
        (b"\x1f\x8b\x08\x00", "compressed"),
    ],
)
def test_refusal_names_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_options_settle_what_a_message_asked(read):
    assert read("a;b\nx;1.234\ny;567\n", decimal=",")["b"].tolist() == [1234, 567]
    assert read("a;b\nx;1.234\ny;567\n", decimal=".")["b"].tolist() == [1.234, 567]
    assert list(read("вид,n\nа,1\n".encode("cp1251"), encoding="cp1251")) == ["вид", "n"]
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").to_dict("list") == EXPECTED
    assert read(CLEAN.replace(",", ":"), sep=":").to_dict("list") == EXPECTED
    assert read(CLEAN.replace("0.5", "?!"), text=["Depth"])["depth"].tolist()[-2:] == ["1234.5", "?!"]
    doubtful = "site,10,20,50\na,3,1,2\nb,5,9,4\nc,2,2,8\n"
    assert list(read("Title\n" + doubtful, header_row=2)) == ["site", "10", "20", "50"]
    assert read(doubtful, header_row=0).shape == (4, 4)


def test_missing_option_applies_to_every_column(read):
    content = "sex,x\nNA,-9999.0\nmale,2.5\nmale,bdl\n"
    assert read(content, missing=["NA", "bdl", -9999]).isna().sum().tolist() == [1, 2]


@pytest.mark.parametrize(
    "options",
    [
        {"sep": "ab"},
        {"decimal": ";"},
        {"header_row": -1},
        {"header_row": 99},
        {"encoding": "x"},
        {"sheet": 1},
    ],
)
def test_impossible_options(read, options):
    with pytest.raises(UsageError):
        read(CLEAN, **options)


@pytest.mark.parametrize(
    ("content", "names", "n_rows", "row_names"),
    [
        ("1,14.2,.28\n1,13.2,.26\n2,12.1,.3\n", ["column_1", "column_2", "column_3"], 3, None),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3, None),
        ("\n1,2\n3,4\n", ["column_1", "column_2"], 2, None),
        ("5.1,3.5,1.4,a\n4.9,3,3.4,a\n4,5,1,b\n", ["column_1", "column_2", "column_3", "column_4"], 3, None),
        ("x\tkind\n1\t0.5\tNone\n2\t0.7\tFew\n", ["column_1", "x", "kind"], 2, "column_1"),
        ('"x" "y z"\n"a b" 1 2\n"c" 3 4\n', ["column_1", "x", "y z"], 2, "column_1"),
        (",x\n1,0.5\n2,0.7\n", ["column_1", "x"], 2, "column_1"),
        (",0,1\n0,0.5,1.5\n1,0.7,2.5\n", ["column_1", "0", "1"], 2, "column_1"),
        ("Title\nland,2000,2005\na,1,2\nb,3,4\n", ["land", "2000", "2005"], 2, None),
        (",GDP,GDP\nland,2000,2005\na,1,2\nb,3,4\n", ["land", "2000", "2005"], 2, None),
        ("id,400,402,404,406\na,.1,.2,.3,.4\nb,.2,.3,.4,.5\n", ["id", "400", "402", "404", "406"], 2, None),
        (
            "Dose given to each of the samples,Time that it took to settle\nd,t\n1,2\n3,4\n",
            ["d", "t"],
            2,
            None,
        ),
        ("time,temp\nsec,degC\n1,2\n3,4\n", ["time", "temp"], 2, None),
        (
            "id,Len,,Wid,\n,lo,hi,lo,hi\na,1,2,3,4\nb,2,3,4,5\n",
            ["id", "Len lo", "Len hi", "Wid lo", "Wid hi"],
            2,
            None,
        ),
        ("id,L,,W,\n,a,b,c,d\na,1,2,3,4\nb,2,3,4,5\n", ["id", "a", "b", "c", "d"], 2, None),
        ("x,y,remark\n1,2\n3,4,odd\n5,6\n7,8\n", ["x", "y", "remark"], 4, None),
        ("x,s\ny,s\nx,b\n", ["column_1", "column_2"], 3, None),
        (" a ,a,a_2,a\n1,2,3,4\n", ["a", "a_3", "a_2", "a_4"], 1, None),
        ("Na,K\n1,2\n3,4\n", ["Na", "K"], 2, None),
        ("Na,Nd\n1,2\n3,4\n", ["Na", "Nd"], 2, None),
        ("name;d.0,5\na;0,61\nb;3,77\n", ["name", "d.0,5"], 2, None),
        ("tags,x\na;b,1\nc;d,2\n", ["tags", "x"], 2, None),
        ("x\n1,5\n2,5\n", ["x"], 2, None),
        ("full name\nAnn Lee\nBo Ek\n", ["full name"], 2, None),
        ("a,b\nred,big\nblue,small\n", ["a", "b"], 2, None),
        ("a,x,y\np,NA,NA\nq,1,2\nr,3,4\ns,,\n", ["a", "x", "y"], 4, None),
        ("a,x,y\np,1,\nq,,\nr,,2\n", ["a", "x", "y"], 3, None),
        ("a,x,y\nIron,1,2\nZinc,2,3\nTotal phosphorus,9,1\n", ["a", "x", "y"], 3, None),
        ("a,x,y\nGood,1,2\nPoor,2,3\nGood,4,3\nAverage,9,1\n", ["a", "x", "y"], 4, None),
    ],
)
def test_layouts(read, content, names, n_rows, row_names):
    table = read(content)
    assert (list(table), len(table), table.attrs["row_names"]) == (names, n_rows, row_names)


@pytest.mark.parametrize(
    "row",
    [
        "Lower Mill Creek at the bridge,,",
        "#12,,",
        "Site 4: dry,,",
        "Total Creek,2,5",
        "Somme,2,30",
        "Total,2,5",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\r\n"])
def test_a_last_row_of_data_is_kept(read, row, line_end):
    table = read(f"{CLEAN}{row}\n".replace("\n", line_end))
    assert table["site"].tolist() == [*EXPECTED["site"], row.split(",")[0]]


def test_a_first_row_of_data_is_never_taken_for_units(read):
    assert read(under_header("x,<LOD,<LOQ"))["site"][0] == "x"
    with pytest.raises(DataError, match="'spilt' in row 2"):
        read("s,a,b\nS1,spilt,lost\nS2,1.5,2\nS3,2.5,3\nS10,2,2\n")


def test_a_class_called_mean_is_data(read):
    rows = ["low,2001,48", "high,2020,52", "low,2012,50", "high,2003,47", "low,2019,53"]
    assert len(read("\n".join(["kind,year,x", *rows, "Mean,2011,50", *rows[:2]]))) == 8
    last = read("\n".join(["kind,year,x", *rows, "Mean,2018,50.9"]))
    assert (len(last), "Row 7" in last.attrs["notes"][0]) == (6, True)


def test_a_last_row_that_is_the_sum_needs_no_label(read):
    for label in "", "Ukupno":
        assert read(CLEAN + f"{label},1216.25,23\n").to_dict("list") == EXPECTED
    assert len(read(CLEAN + ",1216.25,24\n")) == 5


def test_a_first_row_that_is_the_sum_needs_no_label(read):
    rows = "1.5,2\n2.5,7\n4.25,1\n3,9\n"
    assert read("a,b\n11.25,19\n" + rows).to_dict("list") == {"a": [1.5, 2.5, 4.25, 3], "b": [2, 7, 1, 9]}
    assert len(read("a,b\n11.25,20\n" + rows)) == 5


def test_the_command_gets_remedies_that_a_shell_takes():
    with command_spelling(), pytest.raises(DataError, match=r'--missing "~0.1" .* --ignore "b c"'):
        open_table(pd.DataFrame({"b c": ["~0.1", 2]}), ignorable=True)


def test_a_stray_cell_gets_a_remedy_that_the_reader_takes(read):
    with pytest.raises(DataError, match="or text='b c' to keep the column as text"):
        read("a,b c\nx,~0.1\ny,2\n")
    assert read("a,b c\nx,~0.1\ny,2\n", text="b c")["b c"].tolist() == ["~0.1", "2"]


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2\n5,0,3\n2,2,0\n0,0,1\n4,1,1\n",
        "101,57\n" + "".join(f"0.{i},1.{i}\n" for i in range(5)),
        "sample,17,4,230\na,20,0,300\nb,1,9,100\nc,44,2,250\nd,3,7,90\n",
    ],
)
def test_whole_numbers_that_may_be_names_are_asked_about(read, content):
    with pytest.raises(DataError, match="header_row=1"):
        read(content)


def test_numbers_in_the_range_of_years_are_no_header(read):
    assert len(read("2001,1950,1890\n1500,2200,1700\n1300,1800,2500\n900,1000,1100\n")) == 4


def test_a_column_that_looks_like_numbers_is_never_text_quietly(read):
    assert "'1.5 kg' in row 2 has a unit" in read("a,b\n1.5 kg,1\n200 g,5\n").attrs["notes"][0]
    assert "1 number," in read("a,b\n" + "low,1\n" * 9 + "0.7,2\n").attrs["notes"][0]


def test_remarks_under_no_name_are_kept(read):
    table = read("a,b,\n" + "".join(f"{i},{i % 3},\n" for i in range(12)) + "5,1,check\n")
    assert table["column_3"].dropna().to_dict() == {12: "check"}


def test_a_total_over_subtotals_gets_a_note(read):
    rows = "".join(f"r{i},{i},{2 * i}\n" for i in range(1, 21))
    table = read(f"a,x,y\nCountry,210,420\nWest,100,200\nEast,110,220\n{rows}")
    assert "Row 2 holds over a quarter" in table.attrs["notes"][0]


def test_dialect_travels_with_a_dataframe(read):
    table = open_table(read("Title\n" + EUROPEAN, text=["count"]))
    assert (table.dialect, table.numeric, len(table.notes)) == (Dialect(";", ","), ["depth"], 1)


def test_a_caller_can_ask_for_kinds(save):
    path = save("ID,x,kind,extra\n1,low,1.0,1\n2b,low,2,2\n3,low,2,oops\n")
    assert open_table(path, lenient=["id", "extra"]).numeric == ["kind"]
    assert open_table(path, ReadOptions(missing=["low"]), numeric=["X"], text=["kind"]).numeric == ["x"]
    with pytest.raises(DataError, match="'low' in row 2"):
        open_table(path, numeric=["x"])


def test_a_dataframe_is_typed_like_a_file():
    frame = pd.DataFrame(
        {
            0: np.array([1, 2], np.float32),
            "texts": ["1.5", "?"],
            "mixed": [1, "2"],
            "nullable": pd.array([1, None], "Int64"),
            "big": pd.array([2**60 + 1, None], "Int64"),
            "level": pd.Categorical([1, 2]),
            "flag": [True, False],
            "when": pd.to_datetime(["2024-01-05 10:00", None]),
        },
        index=[7, 7],
    )
    table = open_table(frame)
    assert table.numeric == ["0", "mixed", "nullable"]
    first = [1, "1.5", 1, 1, str(2**60 + 1), "1", "True", pd.Timestamp("2024-01-05 10:00")]
    assert table.frame().iloc[0].tolist() == first


def test_too_many_columns(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
    with pytest.raises(DataError, match="3 columns, and the limit is 2"):
        read(CLEAN)


def test_no_such_file(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*absent\.csv"):
        kartta.read_table(tmp_path / "absent.csv")
