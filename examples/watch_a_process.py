"""From a healthy period to the episodes of a later one, with a control chart, a report and a live monitor.

The pump is synthetic. It runs at three speeds; later its bearing grows hot, and then its flow meter sticks.
"""

import numpy as np
import pandas as pd

import kartta
from kartta import plot

rng, n_rows = np.random.default_rng(0), 4 * 1440
speed = np.array([1450, 2200, 2900])[np.arange(n_rows) // 160 % 3] + rng.normal(0, 20, n_rows)
pump = pd.DataFrame({"when": pd.date_range("2026-03-01", periods=n_rows, freq="min"), "speed": speed})
pump["flow"] = speed / 50 + rng.normal(0, 0.3, n_rows)
pump["bearing"] = 40 + speed / 200 + rng.normal(0, 0.5, n_rows)
pump.loc[3500:3799, "bearing"] += np.linspace(0, 5, 300)
pump.loc[5000:5100, "flow"] = pump.loc[5000, "flow"]
healthy, later = pump[:2880], pump[2880:]

atlas = kartta.fit(healthy, time="when")
rows = atlas.place(later)
print("A synthetic pump.", atlas.verdict.headline)
print(rows.timeline.episodes[["start", "end", "columns", "reason"]].to_string())
print(rows.timeline.state_table(atlas.unit_clusters).round(2).to_string(index=False))

atlas.report("pump.html", rows=rows)
plot.save(plot.timeline(atlas, rows), "timeline.png")
plot.save(plot.episode(atlas, rows, 1), "episode-1.png")

monitor = atlas.monitor()
for start in range(0, len(later), 480):
    shift = monitor.feed(later[start : start + 480])
    print(f"Shift from {later['when'].iloc[start]}: {shift['novel'].sum()} novel rows")
print("Wrote pump.html, timeline.png and episode-1.png")
