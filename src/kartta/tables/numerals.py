"""How people spell numbers and missing values. The patterns suit both `re` and Arrow."""

import re

MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "nd", "n.d.", "н/д", "#н/д"}
    | {"?", "-", "--", "---", "−", "–", "—", ".", "..", "...", "…"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
SPACES = " \u00a0\u2009\u202f"
UNITS = "%$€£¥₽₴₹"
MEASURE = r"[°%‰$€£].?|[kcmµμn]?[gmlLsVAW][23²³]?(?:/\w{1,3})?|pp[mb]|k?Pa|Hz"
# Whole numbers need the space, since 12A is a code.
WITH_MEASURE = re.compile(rf"[-−+]?\d+(?:[.,]\d+ ?| )({MEASURE}|[кмс]?[гмл](?:/\w{{1,3}})?)")
MINUSES = "-−–"
OTHER_MARK = {".": ",", ",": "."}


def _numeral(decimal: str) -> str:
    """A number with this decimal mark, and any thousands groups, sign, brackets and unit."""
    groups = f"[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[decimal]}{SPACES}'’][0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    digits = f"(?:(?:[0-9]+|{groups}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    digits += "(?:[eE][-−+]?[0-9]+)?"
    unit, sign = f"[{UNITS}]", f"[{MINUSES}+]"
    amount = f"(?:{unit}[{SPACES}]*{digits}|{digits}(?:[{SPACES}]*{unit})?)"
    return f"^(?:{sign}?{amount}|{unit}[{SPACES}]*{sign}{digits}|{unit}?[(]{amount}[)]|{digits}-)$"


NUMERAL = {mark: _numeral(mark) for mark in ".,"}
# A laboratory's result beyond a limit: a sign before the limit, or words alone for one that is too low.
BELOW, ABOVE = "(?:<=?|≤|[Мм]енее|[Мм]енше)", "(?:>=?|≥|[Бб]олее|[Бб]ільше)"
LIMIT_SIGN = f"^(?:{BELOW}|{ABOVE})[{SPACES}]*"
UNDETECTED = (
    r"^(?i:[<≤] ?(?:l?l\.?o?\.?[dqrc]|m?[dqr]\.?l|pql|n?w?g|bg|н?пк?о|мв)\.?|b\.?[dq]\.?l\.?|blo?[dq]"
    "|below (?:the )?(?:detection|lo[dq]|limit)[a-z ]*|not? detect(?:ed|ado)|non-?detect|não detectado"
    r"|н/о|н\.о\.|нпо|не обн(?:\.|аружен[оаы]?)?|не виявлено|n\.n\.)$"
)
# Meant as a measurement, though it is no plain number.
NEAR_NUMERAL = (
    f"^(?:(?:{BELOW}|{ABOVE}|[~≈])[{SPACES}]*[{MINUSES}]?[0-9.,]+(?:[eE][-+]?[0-9]+)?%?"
    f"|[-+]?(?i:inf|infinity)|[>≥] ?(?i:u?lo[qr]))$|{UNDETECTED}"
)
# A month such as 01.2020, which as a number would come back as 1.202.
MONTH = "^(?:0[1-9]|1[0-2])[.](?:19|20)[0-9]{2}$"
# Digits that a number would not keep: leading zeros, a phone's plus, more than a float holds.
CODE = "^(?:0[0-9]+|[+][0-9]{10,}|-?[0-9]{16,})$"

ANY_NUMERAL = "|".join([*NUMERAL.values(), NEAR_NUMERAL])
_ANY_NUMERAL = re.compile(f"^-?[0-9]+[.,]?[0-9]*$|{ANY_NUMERAL}")  # the commonest case first, for speed


def looks_numeric(cell: str) -> bool:
    """Whether one trimmed cell is meant as a number, under either decimal mark."""
    return _ANY_NUMERAL.match(cell) is not None
