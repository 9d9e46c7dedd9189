from types import SimpleNamespace

import numpy as np

from kartta.analysis.clusters.lineage import carried_over


def test_rows_that_stay_where_they_were_keep_their_cluster():
    # The new map finds units 1 and 2 in one part, though the earlier one had a border between them.
    fresh = SimpleNamespace(cut=lambda k=None: np.array([0, 1, 1]), n_found=2, n_separate=2)
    counts, weights = np.array([[60, 40, 0], [0, 0, 50]]), np.array([[0.0], [5], [7]])
    for novel, expected in ([0, 1, 0], [0, 0, 1]), ([0, 35, 0], [0, 1, 1]):
        labels = carried_over(fresh, counts, np.array(novel), weights, np.array([[2.0], [7]]), True)
        assert labels.tolist() == expected
