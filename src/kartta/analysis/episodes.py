"""From the scores of a series to episodes, and from its units to states and the moves between them."""

import numpy as np

from kartta.analysis.novelty.findings import MOST_BLAMED, Findings
from kartta.analysis.novelty.recent import WINDOW

_LASTING, _SEVERE = WINDOW, 2  # novel rows, or a score, that make a burst more than a flicker
_LULL = 3 * WINDOW  # rows between two bursts of one episode
_LEAST_VOTES = 0.5  # of the most blamed column's
_TRACE_POINTS = 240


def find_episodes(scores: np.ndarray) -> np.ndarray:
    """Gather novel rows into episodes, as an alarm's on-delay and off-delay do.

    Novel rows up to 10 apart make a burst. One with under 10 of them, and no score of 2, is a flicker and is
    dropped. The bursts that are left are joined if they lie up to 30 rows apart.

    Parameters
    ----------
    scores : ndarray of shape (n_rows,)
        Novelty scores in time order.

    Returns
    -------
    ndarray of shape (n_episodes, 2)
        The position of each one's first row, and of the row after its last.

    Examples
    --------
    >>> import numpy as np
    >>> scores = np.zeros(200)
    >>> scores[[20, *range(100, 115), *range(120, 140)]] = 1.2
    >>> find_episodes(scores).tolist()
    [[100, 140]]
    """
    novel = np.flatnonzero(scores > 1)
    if len(novel):
        starts = np.flatnonzero(np.diff(novel, prepend=-np.inf) > WINDOW)
        sizes = np.diff(starts, append=len(novel))
        kept = (sizes >= _LASTING) | (np.maximum.reduceat(scores[novel], starts) >= _SEVERE)
        novel = novel[kept.repeat(sizes)]
    breaks = np.diff(novel, prepend=-np.inf, append=np.inf) > _LULL
    return np.column_stack([novel[breaks[:-1]], novel[breaks[1:]] + 1])


def episode_sizes(scores: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Each episode's area over the limit on a logarithmic scale, which counts its length and its scores."""
    return np.array([np.log(np.fmax(scores[start:stop], 1)).sum() for start, stop in spans])


def places_around(scores: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Evenly spaced places from a while before an episode to a while after, with its ends and its peak."""
    margin = max(2 * WINDOW, (stop - start) // 3)
    around = np.linspace(max(0, start - margin), min(len(scores), stop + margin) - 1, _TRACE_POINTS)
    return np.union1d(around.round().astype(int), [start, start + np.nanargmax(scores[start:stop]), stop - 1])


def responsible(findings: Findings, spans: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """For each episode, the columns that its rows blame most, and the commonest basis of that blame."""
    blames = []
    for start, stop in np.searchsorted(np.flatnonzero(findings.novel), spans):
        columns = findings.columns[start:stop]
        votes = np.bincount(columns.ravel() + 1, np.tile(0.5 ** np.arange(MOST_BLAMED), len(columns)))[1:]
        most = np.argsort(-votes, kind="stable")[:MOST_BLAMED]
        basis = int(np.bincount(findings.basis[start:stop]).argmax())
        blames.append((most[votes[most] > _LEAST_VOTES * votes.max(initial=0)], basis))
    return blames


def state_moves(states: np.ndarray, n_states: int) -> np.ndarray:
    """How often each state is left for each other. Rows of state -1 are passed over."""
    states = states[states >= 0]
    pairs = (states[:-1] * n_states + states[1:])[states[:-1] != states[1:]]
    return np.bincount(pairs, minlength=n_states**2).reshape(n_states, n_states)
