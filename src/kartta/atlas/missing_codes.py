"""Missing-value codes: numbers such as -9999 that stand for "no value".

A cell is one if it is among `CODES` and lies far outside the rest of its column. The training table settles
what is far, as two bounds for each column: the first code on each side of zero that counts. These hold for
later tables too, so a row's answer never depends on the rows beside it.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kartta.wording import counted, listed

_NINES = [float("9" * n + decimals) for n in range(2, 11) for decimals in ("", ".9", ".99", ".999")]
_INTEGER_ENDS = [32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1]
# Of CMIP, GRIB, CDF, GrADS, Ferret, NetCDF, instruments and Surfer, then the largest float32.
_FILLS = [1e20, 9.999e20, 1e30, 1e31, 1e32, 9.99e33, 1e34, 1e35, 1e36, 9.969209968386869e36, 1e37, 9.9e37]
_FILLS += [9.91e37, 1e38, 1.70141e38, 3.4e38, float(np.finfo(np.float32).max)]
# "Refused" and "not asked" in surveys, and codes so short that only their repeating marks them.
_COMPANIONS = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998, 99997, 99998]
# Of surveys, weather stations and Campbell's loggers. These must repeat too, and be negative.
_NEGATIVE_COMPANIONS = [9, 9.9, 9.99, 6999, 7999]
_SHORT = 100

_LEAST_REACH, _MOST_REACH = 2.5, 100  # times the farthest value; 999 is a code among bearings up to 360
_SHORT_REACH = 3  # times more: 99 is a code on a scale up to 10, and no further
# That the column's own tail reaches so far. Prices and caps favour 999, while no real value favours -999.
_CHANCE_BELOW, _CHANCE_ABOVE = 0.25, 0.01
_NO_SCALE = 10  # stands in for the values above zero, if a column has only zeros


def _spellings(codes: Sequence[float]) -> np.ndarray:
    """Each code as it is, as a float32 holds it, and as programs round a long one in print."""
    exact = np.array(codes, float)
    single = exact[(exact < 1e5) | (exact >= 1e20)].astype(np.float32).astype(float)
    long = [*exact[exact >= 1e20], *single[single >= 1e20], np.finfo(float).max]
    printed = np.array([float(f"{code:.{digits}g}") for code in long for digits in range(6, 18)])
    # A float32 rounds 9999.999 to a neighbour, but 99999.999 to the ordinary number 100,000.
    single = single[(single % 1 > 0) | (single >= 1e20)]
    return np.unique([*exact, *single, *printed[np.isfinite(printed)]])


_BELOW = _spellings([*_NINES, 999.25, 9.99e8, *_INTEGER_ENDS, *_FILLS])
_ABOVE = _BELOW[_BELOW > _SHORT]
_SIZES = np.union1d(_BELOW, _COMPANIONS)
CODES = np.concatenate([-np.union1d(_SIZES, _NEGATIVE_COMPANIONS)[::-1], _SIZES])


def no_bounds(n_columns: int) -> np.ndarray:
    """The bounds, of shape (2, n_columns), under which no cell is a code."""
    return np.repeat([[-np.inf], [np.inf]], n_columns, axis=1)


def is_listed(values: np.ndarray) -> np.ndarray:
    """Which values are among `CODES`, wherever they lie."""
    return CODES[np.searchsorted(CODES, values).clip(max=len(CODES) - 1)] == values


def code_cells(values: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cells that are codes."""
    beyond = (values <= bounds[0]) | (values >= bounds[1])
    rows, columns = np.nonzero(beyond) if beyond.any() else np.empty((2, 0), int)
    coded = is_listed(values[rows, columns])
    return rows[coded], columns[coded]


def without_codes(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The values, with NaN for each code. They are copied only if they hold any."""
    rows, columns = code_cells(values, bounds)
    if len(rows):
        values = values.copy(order="K")
        values[rows, columns] = np.nan
    return values


class CodeCounts(dict[str, dict[float, int]]):
    """For each column that holds any codes, the cells that hold each."""

    def add(self, values: np.ndarray, bounds: np.ndarray, names: Sequence[str]) -> None:
        rows, columns = code_cells(values, bounds)
        pairs = columns * len(CODES) + CODES.searchsorted(values[rows, columns])
        for pair, count in zip(*np.unique(pairs, return_counts=True), strict=True):
            counts, code = self.setdefault(names[pair // len(CODES)], {}), float(CODES[pair % len(CODES)])
            counts[code] = counts.get(code, 0) + int(count)


def code_notes(counts: Mapping[str, Mapping[float, int]], where: str = "") -> Iterator[str]:
    """A sentence on the codes that were counted, if there were any."""
    found = [
        f"{code:.{10 if code.is_integer() and abs(code) < 1e20 else 6}g} in {name} ({counted(n, 'cell')})"
        for name in sorted(counts)
        for code, n in sorted(counts[name].items())
    ]
    if found:
        yield f"Took these codes as missing values{where}: {listed(found, 5)}."


def learn_bounds(sample: np.ndarray, extremes: np.ndarray) -> np.ndarray:
    """Each column's bounds, from a sample and from the whole table's least and most that are no codes."""
    bounds = no_bounds(sample.shape[1])
    for j, column in enumerate(np.sort(np.vstack([sample, extremes]).T)):
        below, zeros, above, end = column.searchsorted([-np.finfo(float).max, 0, 5e-324, np.inf])
        # Beside a single positive value or none, -9 is a level of its own.
        scale = above < end and column[above] < column[end - 1]
        bounds[0, j] = -_first_far(-column[below:zeros][::-1], -1, 0 if scale else _NO_SCALE)
        bounds[1, j] = _first_far(column[above:end], 1, 0 if zeros else _NO_SCALE * _MOST_REACH)
    return bounds


def _first_far(sizes: np.ndarray, sign: int, bare_reach: float) -> float:
    """The least code that is far beyond the sorted sizes on one side of zero. A companion must repeat."""
    sure, chance = (_ABOVE, _CHANCE_ABOVE) if sign > 0 else (_BELOW, _CHANCE_BELOW)
    if len(sizes) and sizes[-1] < sure[0] / _MOST_REACH:
        return float(sure[0])
    least = _SIZES[0] if sign > 0 else _NEGATIVE_COMPANIONS[0]
    coded = is_listed(sign * sizes) if len(sizes) and sizes[-1] >= least else np.zeros(len(sizes), bool)
    rest, first = sizes[~coded], np.inf
    for code, repeats in (
        zip(*np.unique(sizes[coded], return_counts=True), strict=True) if coded.any() else ()
    ):
        reach = _reach(rest, chance ** (1 / repeats)) or bare_reach
        if code <= reach:
            rest = np.insert(rest, rest.searchsorted(code), np.full(repeats, code))
        elif code in sure or (repeats > 1 and (code > _SHORT or code > _SHORT_REACH * reach)):
            first = code
            break
    return float(sure[sure > (_reach(rest, chance) or bare_reach)].min(initial=first))


def _reach(sizes: np.ndarray, chance: float) -> float:
    """What a value like these sorted positive ones passes with some chance; 0 if there are none.

    Hill's estimator fits a power law to the largest k, and a further value then passes c times the largest
    with chance (1 + log(c) / total) ** -k, where `total` sums the logs of their ratios to the next.
    """
    if not len(sizes):
        return 0
    k, largest = min(len(sizes) // 2, max(10, len(sizes) // 20)), float(sizes[-1])
    if not k or (largest < 1e7 and _end_in_nines(sizes)):
        return largest * _MOST_REACH
    logs = np.log(sizes[-k - 1 :])
    log_reach = (logs[1:] - logs[0]).sum() * (chance ** (-1 / k) - 1)
    return largest * max(_LEAST_REACH, float(np.exp(min(log_reach, np.log(_MOST_REACH)))))


def _end_in_nines(sizes: np.ndarray) -> bool:
    """Whether most are like 19.99 and 349, among which 999 is one more price."""
    cents = np.rint(100 * sizes[:: len(sizes) // 100 + 1]).astype(int)
    nines = (cents % 100 == 99) | (cents % 100 == 90) | (cents % 1000 == 900)
    return bool(nines.mean() > 0.5)
