"""Files to DataFrames and back, and outputs that appear whole or not at all."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kartta.tables.options import Dialect as Dialect
    from kartta.tables.options import ReadOptions as ReadOptions
    from kartta.tables.options import name_key as name_key
    from kartta.tables.output import output_file as output_file
    from kartta.tables.output import output_folder as output_folder
    from kartta.tables.reading import open_table as open_table
    from kartta.tables.reading import read_table as read_table
    from kartta.tables.sompak import Codebook as Codebook
    from kartta.tables.sompak import read_codebook as read_codebook
    from kartta.tables.sompak import write_codebook as write_codebook
    from kartta.tables.table import Table as Table
    from kartta.tables.writing import check_writable_table as check_writable_table
    from kartta.tables.writing import join_columns as join_columns
    from kartta.tables.writing import write_table as write_table

# Names load on first use, so that a command can check its options and output before pandas loads.
_HOMES = {
    "Codebook": "sompak",
    "Dialect": "options",
    "ReadOptions": "options",
    "Table": "table",
    "check_writable_table": "writing",
    "join_columns": "writing",
    "name_key": "options",
    "open_table": "reading",
    "output_file": "output",
    "output_folder": "output",
    "read_codebook": "sompak",
    "read_table": "reading",
    "write_codebook": "sompak",
    "write_table": "writing",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
