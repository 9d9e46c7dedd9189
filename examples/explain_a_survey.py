"""From a table of samples to five explained clusters, a greyscale figure, and new samples on the saved map.

The river is synthetic. For your own, pass the path of a table to `kartta.fit`.
"""

import kartta
from kartta import plot
from kartta.course.generators import river_survey

samples = river_survey()
atlas = kartta.fit(samples, label="station", clusters=5)  # for species counts, add transform="hellinger"

print("A synthetic river.", atlas.verdict.headline)
for profile in atlas.profiles:
    print(f"Cluster {profile.cluster}, {profile.size:.0f} samples: {profile.sentence}")

atlas.report("river.html")
plot.save(plot.overview(atlas, grey=True), "river.pdf")
atlas.save("river.kartta")

# A later season, in which one sample is unlike any before.
later = river_survey(15, seed=1).iloc[::3].copy()
later.loc[later.index[-1], "pH"] = 4.5

saved = kartta.load("river.kartta")
placed = saved.assign(later)
print(placed[["unit", "cluster", "novel", "novel_because"]].to_string())

ax = plot.clusters(saved, grey=True)
plot.marks(saved, placed["unit"], "new samples", marker="^", ax=ax)
plot.save(ax, "new-samples.pdf")
print("Wrote river.html, river.pdf, river.kartta and new-samples.pdf")
