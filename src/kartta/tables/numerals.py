"""How people spell numbers and missing values. The patterns suit both `re` and Arrow."""

import re

MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "nd", "n.d.", "н/д", "#н/д"}
    | {"?", "-", "--", "---", "−", "–", "—", ".", "..", "...", "…"}
    | {"n/d", "s/d", "sin dato", "sin datos", "sem dados", "k.a.", "k. a.", "n.b.", "n.v.", "no data"}
    | {"н.д.", "н/в", "нет данных", "немає даних"}
    # A spreadsheet's errors, which it saves in its own language.
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
    | {"#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#nombre!", "#nom?", "#valore!", "#rif!"}
    | {"#n/d", "#¡div/0!", "#¡valor!", "#¡num!", "#¡ref!", "#¿nombre?", "#valor!", "#núm!", "#nome?"}
    | {"#дел/0!", "#знач!", "#число!", "#ссылка!", "#имя?", "#пусто!"}
)
SPACES = " \u00a0\u2009\u202f"
UNITS = "%$€£¥₽₴₹"
MEASURE = r"[°%‰$€£].?|[kcmµμn]?[gmlLsVAW][23²³]?(?:/\w{1,3})?|pp[mb]|k?Pa|Hz"
# Whole numbers need the space, since 12A is a code.
WITH_MEASURE = re.compile(rf"[-−+]?\d+(?:[.,]\d+ ?| )({MEASURE}|[кмс]?[гмл](?:/\w{{1,3}})?)")
# Money whose sign is letters, which stand before or after the amount.
_MONEY = (
    r"USD|EUR|GBP|CHF|RUB|UAH|BRL|MXN|ARS|CLP|COP|PLN|CZK|SEK|NOK|DKK|CAD|AUD|INR|JPY|CNY|руб\.?|грн\.?|zł|Kč"
)
WITH_MONEY = re.compile(
    rf"[-−+]?(?:([A-Z]{{1,3}}\$|(?:{_MONEY}|S/\.?)(?=\s))\s?[-−]?\d[\d.,'\s]*"
    rf"|\d[\d.,'\s]*(?:({_MONEY}|р\.)|\s(kr\.?)))"
)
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
BELOW, ABOVE = "(?:<=?|≤|[Мм]енее|[Мм]ень?ше)", "(?:>=?|≥|[Бб]олее|[Бб]ольше|[Бб]ільше)"
LIMIT_SIGN = f"^(?:{BELOW}|{ABOVE})[{SPACES}]*"
UNDETECTED = (
    r"^(?i:[<≤] ?(?:l?l\.?o?\.?[dqrc]m?|m?[dqr]\.?l|pql|n?w?g|bg|н?п[кр]?о|мв)\.?|b\.?[dq]\.?l\.?|blo?[dq]"
    "|below (?:the )?(?:detection|lo[dq]|limit)[a-z ]*|not? detect(?:ed|ado)|non-?detect|não detectado"
    r"|н/о|н\.о\.|нпо|не обн(?:\.|аруж\.|аружен[оаы]?)?|не виявл(?:\.|ено)|n\.n\.|nicht nachweisbar)$"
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
