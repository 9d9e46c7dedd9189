"""What a column can be to the map."""

from enum import StrEnum, auto


class Role(StrEnum):
    """What a column is to the map. Its value is what a model file holds, and `why` is for people."""

    why: str

    def __new__(cls, value: str, why: str) -> "Role":
        role = str.__new__(cls, value)
        role._value_, role.why = value, why
        return role

    NUMERIC = auto(), "numbers"
    CATEGORICAL = auto(), "categories"
    ID = auto(), "names each row"
    LABEL = auto(), "colours the map"
    TIME = auto(), "orders the rows"
    TEXT = auto(), "text"
    DATE = auto(), "dates"
    ROW_NAMES = auto(), "row names"
    COUNTER = auto(), "counts the rows"
    GROUP_COUNTER = auto(), "counts groups of rows"
    ID_LIKE = auto(), "named as an id"
    CODE_LIKE = auto(), "named as a code"
    POSTCODE_LIKE = auto(), "postcodes"
    PHONE_LIKE = auto(), "phone numbers"
    LONG_NUMBER = auto(), "long numbers, as of phones or cards"
    DATE_LIKE = auto(), "dates written as numbers"
    YEAR_LIKE = auto(), "named as a year"
    CALENDAR = auto(), "part of a date"
    COORDINATE = auto(), "coordinates"
    PER_FILE = auto(), "one value in each file"
    KEY = auto(), "joins the tables"
    DECLARED = auto(), "set apart by the file"
    EMPTY = auto(), "empty"
    RESULT = auto(), "an earlier result"
    UNUSED = auto(), "not chosen"
