"""Text that a spreadsheet would run as a formula, and the apostrophe that stops it."""

import pyarrow as pa
import pyarrow.compute as pc

from kartta.tables.cells import text_bytes

FORMULA_START = "'* *[-=+@\t\r]"
# Ten digits after a plus are a phone number, which Excel would strip of it.
_SIGNED_NUMBER = (
    "^ *(?:-[$€£]?[0-9][0-9., ]*|[+][0-9]{1,9}(?:[.,][0-9]*)?|[-+][.,][0-9]+)"
    "(?:[eE][-+]?[0-9]+)?%? *$|^ *- *$"
)


def escape(text: pa.Array) -> pa.Array:
    """The cells, with one more apostrophe before each that starts as a formula does."""
    formula = pc.and_not(
        pc.match_substring_regex(text, f"^{FORMULA_START}"), pc.match_substring_regex(text, _SIGNED_NUMBER)
    )
    if not pc.any(formula).as_py():
        return text
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)


def unescape(cells: pa.Array) -> pa.Array:
    """The cells without the apostrophes that `escape` adds."""
    if not pa.types.is_string(cells.type) or ord("'") not in text_bytes(cells)[0]:
        return cells
    return pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")
