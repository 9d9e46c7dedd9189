"""Users' words, made safe to draw and cut to fit. Widths and sizes are in points."""

import re
import textwrap
from functools import cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

TITLE_SIZE, TEXT_SIZE, SMALL_SIZE = 10.0, 8.0, 7.0
_LONGEST = 200  # characters; no place in a figure holds more
# Families for Chinese, Japanese and Korean that come with Linux, Windows and macOS.
_CJK = re.compile(
    r"Noto Sans (CJK )?(SC|JP|KR|TC)|Source Han Sans( \w+)?|WenQuanYi \w+ Hei|Droid Sans Fallback"
    r"|IPA(ex|P)?Gothic|NanumGothic|Microsoft (YaHei|JhengHei)|Yu Gothic|Malgun Gothic"
    r"|PingFang \w+|Hiragino Sans( GB)?|Apple SD Gothic Neo|Arial Unicode MS"
)


def font_families() -> list[str]:
    """The user's font, and then the installed ones from which matplotlib takes the letters that it lacks."""
    return [*rcParams["font.family"], *_fallbacks(len(fontManager.ttflist))]


def literal(text: str) -> str:
    """Text that matplotlib shows as it stands, and does not read as a formula."""
    return text.replace("$", r"\$")


def one_line(value: object) -> str:
    """Any value as text without line breaks or control characters."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in str(value)).split())


def text_width(text: str, size: float) -> float:
    """The width of the widest line, without kerning."""
    return size * max(sum(map(_advance, line)) for line in text.split("\n"))


def shortened(value: object, width: float, size: float) -> str:
    """One line no wider than `width`. The middle goes, as like names tend to differ at their ends."""
    text = short = one_line(value)
    kept = min(len(text), _LONGEST)
    while kept > 2 and text_width(short, size) > width:
        kept -= 1
        short = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return short


def wrapped(value: object, width: float, size: float, n_lines: int = 3) -> str:
    """Up to `n_lines` lines no wider than `width`, the last one shortened if need be."""
    rest, lines = one_line(value), list[str]()
    while len(lines) < n_lines - 1 and text_width(rest, size) > width:
        for length in range(min(len(rest), _LONGEST), 0, -1):
            if text_width(rest[:length], size) <= width:
                break
        line = textwrap.wrap(rest[: length + 1], length)[0]
        line = line if 3 * len(line) > length else rest[:length]  # no line for a short word alone
        if len(line) == length and "_" in line[length // 2 :]:
            line = line[: line.rindex("_") + 1]
        lines.append(line)
        rest = rest[len(line) :].lstrip()
    return "\n".join([*lines, shortened(rest, width, size)])


@cache
def _fallbacks(n_fonts: int) -> list[str]:
    """The count of fonts is the cache's key, since a program can add some."""
    return sorted({font.name for font in fontManager.ttflist if _CJK.fullmatch(font.name)})


@cache
def _advance(letter: str) -> float:
    font = FontProperties(family=font_families(), size=1)

    def width(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    return width(f"|{letter}|") - width("||")
