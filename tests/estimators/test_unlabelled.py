import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from kartta import SOM, DataError, SOMClassifier

ROWS, GROUPS = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
KNOWN = np.arange(300) < 15
NAMES = np.array(["ash", "birch", "elm"])[GROUPS]


def hidden(labels, mark):
    return [label if known else mark for label, known in zip(labels.tolist(), KNOWN, strict=True)]


@pytest.mark.parametrize(
    ("truth", "labels", "mark"),
    [
        (GROUPS, np.array(hidden(GROUPS, -1)), -1),
        (GROUPS, np.array(hidden(GROUPS, np.nan)), np.nan),
        (GROUPS, pd.array(hidden(GROUPS, None), "Int64"), np.nan),
        (NAMES, hidden(NAMES, -1), -1),
        (NAMES, np.array(hidden(NAMES, "")), ""),
        (NAMES, pd.Series(hidden(NAMES, None), dtype="category"), np.nan),
    ],
)
def test_a_few_labels_classify_all_rows(truth, labels, mark):
    model = SOMClassifier(unlabelled=mark).fit(ROWS, labels)
    assert model.classes_.tolist() == sorted(set(truth))
    assert model.table_.counts.sum() == KNOWN.sum()
    assert (model.predict(ROWS) == truth).all()


def test_the_map_is_that_of_all_rows():
    model = SOMClassifier(SOM((5, 6)), lvq=False, unlabelled=-1).fit(ROWS, hidden(GROUPS, -1))
    np.testing.assert_allclose(model.som_.weights_, SOM((5, 6)).fit(ROWS).weights_, atol=1e-9)


def test_minus_one_is_a_class_unless_it_is_named():
    assert SOMClassifier().fit(ROWS, GROUPS - 1).classes_.tolist() == [-1, 0, 1]


def test_some_row_needs_a_label():
    with pytest.raises(DataError, match="no class to learn"):
        SOMClassifier(unlabelled=-1).fit(ROWS, np.full(300, -1))
    with pytest.raises(DataError, match="no class to learn"):
        SOMClassifier(unlabelled=-1).fit(ROWS, hidden(GROUPS, -1), sample_weight=~KNOWN)
