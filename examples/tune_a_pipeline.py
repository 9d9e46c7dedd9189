"""A map in a scikit-learn pipeline: search over its size, draw the best one, then save and load it.

The data is the 178 wines that scikit-learn ships (Forina et al., UCI Machine Learning Repository).
"""

import joblib
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from kartta import SOMClassifier, plot

X, y = load_wine(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

# Pandas output carries the columns' names through to the pictures.
pipeline = Pipeline([("scale", StandardScaler().set_output(transform="pandas")), ("map", SOMClassifier())])
shapes = [(2, 3), (4, 5), (6, 8), (9, 12)]
search = GridSearchCV(pipeline, {"map__som__shape": shapes}).fit(X_train, y_train)
for shape, accuracy in zip(shapes, search.cv_results_["mean_test_score"], strict=True):
    print(f"Map {shape}: {accuracy:.1%} in cross-validation")

best = search.best_estimator_
plot.save(plot.classes(best[-1], y_test, best[:-1].transform(X_test)), "test-classes.png")
plot.save(plot.components(best[-1]), "planes.png")

joblib.dump(best, "wine.joblib")
loaded = joblib.load("wine.joblib")
print(f"Map {loaded[-1].som_.grid_.shape}, loaded again: {loaded.score(X_test, y_test):.1%} on the test rows")
print("Wrote test-classes.png, planes.png and wine.joblib")
