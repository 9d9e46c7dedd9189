"""How far rows that follow one another overstate the evidence that a column differs between clusters.

By Bartlett's formula, the variance of a correlation between two series grows by 1 + 2 Σ a(l) b(l), where a
and b are their autocorrelations. The column's are taken within the clusters, so that a true difference in a
table sorted by group does not count against itself.
"""

import numpy as np

from kartta.analysis.summaries import ratio, tied_ranks

_LEAST_SCORE = 2.33  # of the correlation with the row before; independent rows pass it once in 100
_MOST_LEVELS = 8


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """A column as ranks around 0, with NaN for a gap."""
    known, ranks = ~np.isnan(values), np.full(len(values), np.nan, np.float32)
    if known.any():
        ranks[known] = tied_ranks(values[known], np.ones(known.sum()))
    return ranks[:, None]


def centred_levels(codes: np.ndarray) -> np.ndarray:
    """A column around 0 for each of the commonest classes, with NaN for class -1."""
    sizes = np.bincount(codes + 1, minlength=2)[1:]
    commonest = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
    centred = (codes[:, None] == commonest) - sizes[commonest] / max(sizes.sum(), 1)
    return np.where(codes[:, None] < 0, np.nan, centred).astype(np.float32)


def follows_on(series: np.ndarray, n_means: int = 1) -> bool:
    """Whether centred columns, taken together, resemble the row before. Each mean taken out hides 1/n."""
    series = series[~np.isnan(series[:, 0])]
    lagged, total = (series[1:] * series[:-1]).sum(), np.square(series).sum()
    n = len(series)
    return bool(lagged > 0 and lagged / total + n_means / n > _LEAST_SCORE / np.sqrt(n))


def inflations(clusters: np.ndarray, columns: dict[str, np.ndarray]) -> dict[str, float]:
    """For the centred columns whose test is too eager, the factor by which its statistic is too large."""
    if not columns or not follows_on(runs := centred_levels(clusters)):
        return {}
    found, of_all = {}, _autocorrelations(runs)
    for name, series in columns.items():
        known = ~np.isnan(series[:, 0])
        series, homes = series[known], clusters[known]
        sums = np.column_stack([np.bincount(homes, column) for column in series.T])
        rest = series - ratio(sums, np.bincount(homes)[:, None]).astype(np.float32)[homes]
        if np.abs(rest).max() < 1e-6:  # the column is the clusters, so nothing but its own runs is left
            rest = series
        if follows_on(rest, n_means := int(np.count_nonzero(np.bincount(homes)))):
            theirs = of_all if known.all() else _autocorrelations(centred_levels(homes))
            own = _persistence(_autocorrelations(rest), n_means)
            found[name] = float(1 + 2 * own @ _until_negative(theirs))
    return found


def design_effect(clusters: np.ndarray, samples: np.ndarray) -> float:
    """How many rows count as one for a column that has one value in each sample.

    It is the variance of the clusters' shares between samples, over that of independent rows, in the
    direction in which that is largest. Dividing by it is Rao and Scott's conservative test.
    """
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (samples, clusters))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(clusters)
    largest = np.linalg.norm((counts - expected) / np.sqrt(expected), 2) ** 2
    return max(float(largest) / max(len(counts) - 1, 1), 1)


def _persistence(seen: np.ndarray, n_means: int) -> np.ndarray:
    """The autocorrelations that a column may well have, if these are seen once some means are taken out.

    The column is taken as a first-order process plus noise. The means hide slow drift, so its coefficient
    gets Kendall's correction for bias and two standard errors, and its variance grows to match.
    """
    n, seen = len(seen) + 1, _until_negative(seen)
    if not seen[0]:
        return seen
    decay = min(max(1 - seen[0] / seen.sum(), seen[0]), 1 - 1 / n)
    most = min(decay + n_means * (1 + 3 * decay) / n + 2 * np.sqrt(max(1 - decay**2, 0) / n), 1 - 1 / n)
    share = min(seen[0] / decay, 1)  # of the variance that is no noise
    grown = share * (1 - decay) / (1 - most)
    return grown / (grown + 1 - share) * most ** np.arange(1.0, n)


def _until_negative(correlations: np.ndarray) -> np.ndarray:
    return correlations * np.logical_and.accumulate(correlations > 0)


def _autocorrelations(series: np.ndarray) -> np.ndarray:
    """Of centred columns taken together, from lag 1."""
    size = 1 << (2 * len(series) - 1).bit_length()
    power = np.square(np.abs(np.fft.rfft(series.T, size))).sum(axis=0)
    sums = np.fft.irfft(power, size)[: len(series)].astype(float)
    return np.nan_to_num(ratio(sums[1:], sums[0]))
