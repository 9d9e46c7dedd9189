"""Generated tables with known classes. Each kind takes a random generator, and class 0 is noise."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn import datasets


def stacked(*parts):
    return np.vstack(parts), np.repeat(1 + np.arange(len(parts)), [len(part) for part in parts])


def sphere(rng, n, d):
    rows = rng.normal(size=(n, d))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def ball(rng, n, d=2):
    return sphere(rng, n, d) * rng.random((n, 1)) ** (1 / d)


def gaussians(rng, centres, sizes, stretch=1):
    d = centres.shape[1]
    shapes = [np.linalg.qr(rng.normal(size=(d, d)))[0] / stretch ** rng.random((d, 1)) for _ in sizes]
    return stacked(*(c + rng.normal(size=(n, d)) @ s for c, n, s in zip(centres, sizes, shapes, strict=True)))


def blobs(rng, sizes, d, gap, stretch=1):
    """Gaussians whose nearest two centres lie `gap` standard deviations apart."""
    centres = max(rng.normal(size=(30, len(sizes), d)), key=lambda c: pdist(c).min() / pdist(c).max())
    return gaussians(rng, centres * gap / pdist(centres).min(), sizes, stretch)


def lattice(rng, shape, n, gap, stretch=1):
    places = np.indices(shape).reshape(2, -1).T
    return gaussians(rng, gap * (places + rng.uniform(-0.12, 0.12, places.shape)), [n] * len(places), stretch)


def rings(rng, radii, n, noise):
    return stacked(*(r * sphere(rng, n, 2) + rng.normal(0, noise, (n, 2)) for r in radii))


def curves(rng, n, curve, shifts, noise):
    parts = [np.column_stack(curve(rng.random(n), shift)) for shift in shifts]
    return stacked(*(part + rng.normal(0, noise, part.shape) for part in parts))


def spiral(along, arm):
    radius, angle = 0.2 + along**0.7, 2 * np.pi * (along**0.7 + arm)
    return radius * np.cos(angle), radius * np.sin(angle)


def strokes(rng, n, width, *paths):
    def stroke(corners):
        ends = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
        along = rng.uniform(0, ends[-1], n)
        return np.column_stack([np.interp(along, ends, axis) for axis in corners.T]) + width * ball(rng, n)

    return stacked(*(stroke(np.array(path)) for path in paths))


def with_scatter(rng, labelled, share):
    rows, classes = labelled
    scatter = rng.uniform(rows.min(axis=0), rows.max(axis=0), (int(share * len(rows)), rows.shape[1]))
    return np.vstack([rows, scatter]), np.append(classes, np.zeros(len(scatter), int))


def with_noise_columns(rng, labelled, n_columns):
    rows, classes = labelled
    return np.hstack([rows, rng.normal(size=(len(rows), n_columns))]), classes


def with_gaps(rng, labelled, share):
    rows, classes = labelled
    return np.where(rng.random(rows.shape) < share, np.nan, rows), classes


def moons(rng, n, noise):
    rows, classes = datasets.make_moons(n, noise=noise, random_state=int(rng.integers(2**31)))
    return rows, classes + 1


LETTERS = [(0, 0), (0, 3), (2, 0), (2, 3)], [(3.2, 3), (3.2, 0), (5, 0), (5, 3)], [(0, 4.2), (5, 4.2)]
# Kinds on which the method was developed.
DEVELOPMENT = {
    "moons": lambda rng: moons(rng, 600, 0.08),
    "four thin rings": lambda rng: rings(rng, (1, 2, 3, 4), 250, 0.01),
    "three spirals": lambda rng: curves(rng, 200, spiral, (0, 1 / 3, 2 / 3), 0.015),
    "narrow gap": lambda rng: stacked(*(rng.random((600, 2)) * [1, 2] + [x, 0] for x in (0, 1.13))),
    "letters in scatter": lambda rng: with_scatter(rng, strokes(rng, 1300, 0.35, *LETTERS), 0.1),
    "core in a 4-D shell": lambda rng: stacked(rng.normal(size=(300, 4)), 8 * sphere(rng, 500, 4)),
    "50 touching blobs": lambda rng: lattice(rng, (5, 10), 150, 5),
    "15 overlapping blobs": lambda rng: lattice(rng, (3, 5), 330, 3.6, 1.6),
    "sizes 2000, 200, 50": lambda rng: blobs(rng, [2000, 200, 50], 6, 7),
    "skewed blobs": lambda rng: stacked(*(rng.gamma(2, size=(250, 4)) + 10 * axis for axis in np.eye(4))),
    "heavy-tailed blobs": lambda rng: stacked(*(rng.standard_t(4, (300, 3)) + 7 * a for a in np.eye(3))),
    "blobs, 8 noise columns": lambda rng: with_noise_columns(rng, blobs(rng, [250] * 4, 3, 7), 8),
    "two overlapping, 20 columns": lambda rng: blobs(rng, [250, 150], 20, 2.8),
    "3 blobs of 15 rows": lambda rng: blobs(rng, [15] * 3, 5, 8),
    "30 blobs, 6000 rows": lambda rng: blobs(rng, [200] * 30, 10, 7),
}
HOOKS = [(0, 0), (4, 0), (4, 2), (1, 2)], [(3, 1), (0, 1), (0, 3), (4, 3)]
# Kinds that were first run once the method was fixed.
HELD_OUT = {
    "interlocking hooks": lambda rng: strokes(rng, 700, 0.3, *HOOKS),
    "nine discs": lambda rng: stacked(*(ball(rng, 200) + 2.1 * np.array(at) for at in np.ndindex(3, 3))),
    "five slanted stripes": lambda rng: curves(rng, 200, lambda t, s: (t, t + s), np.arange(5) / 4, 0.02),
    "nested 3-D shells": lambda rng: stacked(*(r * sphere(rng, 400 * r, 3) for r in (1, 2, 3))),
    "moons in scatter": lambda rng: with_scatter(rng, moons(rng, 1500, 0.06), 0.2),
    "moons, 2 noise columns": lambda rng: with_noise_columns(rng, moons(rng, 600, 0.08), 2),
    "40 blobs of 25 rows": lambda rng: lattice(rng, (5, 8), 25, 9),
    "sizes 1 to 32": lambda rng: blobs(rng, 20 * 2 ** np.arange(6), 3, 6, 3),
    "stretched, 12 columns": lambda rng: blobs(rng, [150] * 5, 12, 4, 5),
    "three overlapping, 8 columns": lambda rng: blobs(rng, [400] * 3, 8, 3),
    "blobs, 20% missing": lambda rng: with_gaps(rng, blobs(rng, [200] * 4, 10, 7), 0.2),
    "counts": lambda rng: stacked(*(rng.poisson(rng.gamma(1, 4, 15), (150, 15)) for _ in range(4))),
    "yes or no": lambda rng: stacked(*(rng.random((150, 25)) < rng.beta(0.5, 0.5, 25) for _ in range(4))),
}
