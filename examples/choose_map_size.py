"""A MATLAB exercise, line by line: train maps of several sizes, and tabulate their mixed and dead neurons.

The three clusters are synthetic.
"""

import numpy as np

from kartta import plot
from kartta.analysis import ClassTable
from kartta.course.matlab import full, newsom, nngenc, plotsom, sim, train, vec2ind

P = nngenc([[0, 1], [0, 1]], 3, 50, 0.05)  # P = nngenc([0 1; 0 1], 3, 50, 0.05);
classes = np.arange(150) % 3  # the clusters take turns, column by column

print("Three synthetic clusters of 50 points")
print("size   good  mixed  dead  bad share")
for x, y in [(1, 3), (2, 2), (2, 3), (3, 3), (4, 4), (5, 5)]:
    net = newsom([[0, 1], [0, 1]], [x, y])  # net = newsom([0 1; 0 1], [x y]);
    net.trainParam.epochs = 100
    net.trainParam.show = np.nan  # no lines of progress
    net = train(net, P)
    Y = full(sim(net, P))

    table = ClassTable.of(vec2ind(Y) - 1, classes, n_units=x * y, n_classes=3)
    print(
        f"{x} x {y} {table.good.sum():5} {table.mixed.sum():6} {table.dead.sum():5} {table.bad_share:10.0%}"
    )

ax = plotsom(net.IW[0], net.layers[0].distances)  # plotsom(net.IW{1}, net.layers{1}.distances);
ax.plot(P[0], P[1], "+", zorder=0)  # hold on; plot(P(1,:), P(2,:), '+');
plot.save(ax, "weights.png")
print("Wrote weights.png")
