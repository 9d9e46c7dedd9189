"""Map documents by their words, and write each unit's chief words in its cell. The rows stay sparse.

The documents are synthetic: each mixes one or two subjects with rare words that mean nothing.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from kartta import SOM, plot

SUBJECTS = [
    "rain wind frost cloud storm snow",
    "field wheat barley soil plough crop",
    "bread flour oven yeast dough crust",
    "price wage bank loan tax trade",
    "ship port cargo sail tide crew",
]
rng = np.random.default_rng(0)


def document():
    first = rng.integers(len(SUBJECTS))
    second = (first + rng.integers(2)) % len(SUBJECTS)
    words = rng.choice(f"{SUBJECTS[first]} {SUBJECTS[second]}".split(), 15)
    return " ".join([*words, *(f"word{n}" for n in rng.integers(5000, size=8))])


vectorizer = TfidfVectorizer()
X = vectorizer.fit_transform([document() for _ in range(2000)])
print(f"{X.shape[0]:,} synthetic documents of {X.shape[1]:,} words; {X.nnz / np.prod(X.shape):.1%} are not 0")

som = SOM((5, 7), metric="cosine").fit(X)
chief = vectorizer.get_feature_names_out()[np.argsort(-som.weights_, axis=1)[:, :2]]
(unit,) = som.predict(
    vectorizer.transform(["The storm kept the ship and her crew in port, out of the wind."])
)
print(f"A new sentence falls in unit {unit}: {', '.join(chief[unit])}")

ax = plot.u_matrix(som)
for place, words in zip(som.grid_.positions, chief, strict=True):
    ax.text(
        *place, "\n".join(words), ha="center", va="center", bbox={"color": "white", "alpha": 0.8, "pad": 1}
    )
plot.save(ax, "documents.png")
print("Wrote documents.png")
