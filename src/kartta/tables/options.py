"""What a user can say about a file, and how column names compare."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from kartta.errors import UsageError
from kartta.options import check_choice
from kartta.wording import option

DATE_ORDERS = ("dmy", "mdy", "ymd")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Dialect:
    """The separator and decimal mark of a text table.

    Parameters
    ----------
    sep : str, default=","
        The character between cells.
    decimal : {".", ","}, default="."
        The decimal mark.
    """

    sep: str = ","
    decimal: str = "."

    @property
    def csv_sep(self) -> str:
        """The separator of a .csv file that opens in the same Excel as this table."""
        return ";" if self.sep == ";" or self.decimal == "," else ","


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file.

    Parameters
    ----------
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1, or a variable of a .mat file. By default, the
        first that holds a table.
    sep : str, optional
        One character, "tab" or "space". By default it is found.
    decimal : {".", ","}, optional
        The decimal mark. By default it is found.
    header_row : int, optional
        The row of names, from 1, or 0 for none. By default it is found.
    missing : sequence of str or float, optional
        Values that are missing in every column, such as -9999.
    encoding : str, default="utf-8"
        The encoding of a text file. It is never guessed.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates such as 01/02/2024. By default it is found.
    allow_empty : bool, default=False
        Whether a table may be placed on a map although a trained column has no value in it.

    Examples
    --------
    >>> from kartta.tables import ReadOptions
    >>> ReadOptions(sep="tab", missing=-9999).missing
    ('-9999',)
    """

    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    missing: Sequence[str | float] = ()
    encoding: str = "utf-8"
    date_order: str | None = None
    allow_empty: bool = False

    def __post_init__(self) -> None:
        missing = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(value).strip() for value in missing))
        if self.sep is not None:
            sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if len(sep) != 1 or sep in '"\r\n':
                raise UsageError(f"{option('sep')} must be one character, tab or space, not {self.sep!r}.")
            object.__setattr__(self, "sep", sep)
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if self.date_order is not None:
            check_choice(option("date_order"), self.date_order, DATE_ORDERS)
        if self.header_row is not None and self.header_row < 0:
            raise UsageError(f"{option('header_row')} counts from 1, and 0 means that there is no header.")
        try:
            "a".encode(self.encoding)
        except LookupError:
            example = option("encoding", "cp1252")
            raise UsageError(f"{self.encoding!r} is not an encoding; try {example}.") from None


def name_key(name: object) -> str:
    """The form in which two column names are equal: without case, padding or split accents.

    Parameters
    ----------
    name : object
        A column's name.

    Returns
    -------
    str
        The same for names that kartta takes to be the same.
    """
    return unicodedata.normalize("NFC", " ".join(str(name).split()).casefold())
