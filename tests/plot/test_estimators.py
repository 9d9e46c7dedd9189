"""The estimators that are built on a map draw as that map, with their own column names."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kartta import SOM, DataError, SOMClassifier, SOMClusterer, SOMNoveltyDetector, UsageError, plot
from kartta.plot.colors import category_colors

pytestmark = pytest.mark.filterwarnings("error:X has feature names")
GROUP = np.arange(90) % 3
X = pd.DataFrame(np.random.default_rng(0).normal(8 * np.eye(3)[GROUP]), columns=["a", "b", "c"])


def test_a_classifier_keeps_its_column_names(drawn_text):
    model = SOMClassifier(SOM((3, 4))).fit(X, GROUP)
    assert [ax.get_title() for ax in plot.components(model, ["c", "a"], figure=Figure())] == ["c", "a"]
    assert plot.mesh(model, X, ax=plot.new_axes()).get_xlabel() == "a"
    drawn = [
        [text for text, _ in drawn_text(plot.hits(*given, ax=plot.new_axes()).figure)]
        for given in [(model, X), (model,), (model.som_, X.to_numpy())]
    ]
    assert drawn[0] == drawn[1] == drawn[2]
    with pytest.raises(DataError, match="order"):
        plot.hits(model, X[["c", "b", "a"]], ax=plot.new_axes())


def test_a_clusterer_knows_its_clusters(color_at):
    model = SOMClusterer(n_clusters=3).fit(X)
    ax = plot.clusters(model, ax=plot.new_axes())
    beside_centres = model.som_.grid_.cell_centres[model.som_.labels_] + (0.33, 0)
    assert color_at(ax, beside_centres) == [category_colors(3)[label].lower() for label in model.labels_]


def test_a_detector_needs_its_rows_since_it_trains_on_only_some():
    with pytest.raises(UsageError, match="pass the rows as X"):
        plot.hits(SOMNoveltyDetector().fit(X), ax=plot.new_axes())


def test_a_pipeline_is_told_which_step_to_pass():
    with pytest.raises(UsageError, match=r"pass pipeline\[-1\]"):
        plot.u_matrix(make_pipeline(StandardScaler(), SOM()).fit(X))
