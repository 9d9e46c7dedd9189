"""Files and folders that kartta does not read, known so that the refusal can name them and a remedy."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from kartta.errors import DataError
from kartta.tables.options import ReadOptions


class _Foreign(NamedTuple):
    name: str
    remedy: str
    start: bytes | None = None  # a pattern for the first bytes
    suffixes: str = ""  # these count only for a binary file, since text may have any name


def _python(expression: str) -> str:
    return f"in Python, pass {expression} to kartta"


_UNPACK = "unpack it first"
_FOREIGN = [
    _Foreign(
        "a NetCDF file", _python("xarray.open_dataset(path).to_dataframe()"), rb"CDF[\1\2\5]", ".nc .nc4"
    ),
    _Foreign("an AnnData file", _python("anndata.read_h5ad(path)"), None, ".h5ad"),
    _Foreign("an HDF5 file", "save the table in it as CSV or Parquet", rb"\x89HDF\r\n"),
    _Foreign("an HDF4 file", "save the table in it as CSV or Parquet", rb"\x0e\x03\x13\x01"),
    _Foreign("a GRIB file", "save the table in it as CSV or Parquet", rb"GRIB...[\1\2]"),
    _Foreign("a Statistica file", "in Statistica, save it as CSV or xlsx", None, ".sta .stw .smx .snn"),
    _Foreign(
        "an SPSS file", "in SPSS, export it as CSV or xlsx", rb"\$FL[23]@|.{200,500}SPSSPORT", ".sav .zsav"
    ),
    _Foreign("a Stata file", "in Stata, run export delimited", rb"<stata_dta>", ".dta"),
    _Foreign(
        "a SAS file",
        "in SAS, run PROC EXPORT with DBMS=CSV",
        rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        ".sas7bdat .xpt",
    ),
    _Foreign(
        "an R data file", "in R, save the table with write.csv", rb"RD[ABX][23]\n|X\n\0", ".rds .rda .rdata"
    ),
    _Foreign("a JMP file", "in JMP, export it as CSV or xlsx", None, ".jmp"),
    _Foreign("a Minitab file", "in Minitab, save the worksheet as CSV or xlsx", None, ".mtw .mwx .mpj .mpx"),
    _Foreign("a LAS well log", _python("lasio.read(path).df()"), rb"(?:\xef\xbb\xbf)?(?:\s|#[^\n]*\n)*~[Vv]"),
    _Foreign("a LAS point cloud", "save its points as CSV or Parquet", rb"LASF.{20}\x01"),
    _Foreign("an Arrow or Feather file", _python("pandas.read_feather(path)"), rb"ARROW1\0|FEA1\0"),
    _Foreign("a Python pickle", "if you trust it, " + _python("pandas.read_pickle(path)"), rb"\x80[\2-\5]"),
    _Foreign("an SQLite database", "export the table as CSV", rb"SQLite format 3\0"),
    _Foreign("an Access database", "export the table as CSV or xlsx", rb".{4}Standard (?:Jet|ACE) DB"),
    _Foreign("a dBASE file", "open it in a spreadsheet, and save it as CSV or xlsx", None, ".dbf"),
    _Foreign("a Numbers file", "in Numbers, export it as CSV or xlsx", None, ".numbers"),
    _Foreign("a document", "copy the table into a spreadsheet", rb"%PDF-|\{\\rtf", ".doc .docx .odt .pptx"),
    _Foreign(
        "an HTML or XML file",
        "open it in a spreadsheet, and save it as CSV or xlsx",
        rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table)\b",
    ),
    _Foreign("a tar archive", _UNPACK, rb".{257}ustar(?:\0|  \0)"),
    _Foreign("a 7z archive", _UNPACK, rb"7z\xbc\xaf"),
    _Foreign("a RAR archive", _UNPACK, rb"Rar!\x1a"),
]
# What marks each kind of folder. The Parquet files of the first three still hold the rows that were deleted.
_FOLDERS = {
    "_delta_log": ("a Delta table", _python("deltalake.DeltaTable(path).to_pandas()")),
    "metadata/*.metadata.json": ("an Iceberg table", "export its present rows as Parquet"),
    ".hoodie": ("a Hudi table", "export its present rows as Parquet"),
    **dict.fromkeys(
        (".zgroup", ".zarray", "zarr.json"),
        ("a Zarr store", _python("xarray.open_zarr(path).to_dataframe()")),
    ),
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def refuse_by_name(path: Path, head: bytes) -> None:
    """Refuse a file or folder of a known format that kartta does not read."""
    if path.is_dir():
        _refuse_folder(path)
        return
    for each in _FOREIGN:
        named = path.suffix.lower() in each.suffixes.split() and _is_binary(head)
        if named or (each.start and re.match(each.start, head, re.DOTALL)):
            raise DataError(f"{path.name} is {each.name}, which kartta does not read; {each.remedy}.")


def refuse_binary(path: Path, head: bytes, options: ReadOptions) -> None:
    """Refuse a file that no encoding would make text of."""
    if _is_binary(head.replace((options.sep or " ").encode(), b" ")):
        raise DataError(
            f"{path.name} is a binary file of a format that kartta does not know; "
            "save the table as CSV, xlsx or Parquet."
        ) from None


def _refuse_folder(path: Path) -> None:
    folder = path.resolve()
    partitions = takewhile(lambda each: "=" in each.name, [folder, *folder.parents])
    for top in [folder, *(each.parent for each in partitions)]:
        for mark, (name, remedy) in _FOLDERS.items():
            if any(top.glob(mark)):
                raise DataError(f"{top.name} is {name}, which kartta does not read; {remedy}.")


def _is_binary(head: bytes) -> bool:
    """Whether control characters are common, and the bytes are no UTF-16 or UTF-32 either."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
        return False
    if 100 * len(_CONTROL.findall(head.decode("latin-1"))) <= len(head):
        return False
    wide = (head.decode(f"utf-{form}", "replace") for form in ("16-le", "16-be", "32-le", "32-be"))
    return not any(
        not _CONTROL.search(text) and 8 * len(text.encode("ascii", "ignore")) > len(text) for text in wide
    )
