"""Find weather types in a gridded field: each day is a row, and each unit becomes a map of air pressure.

The field is synthetic: a low that wanders about, and noise. A real one comes from `xarray.open_dataarray`.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

from kartta import SOM

rng = np.random.default_rng(0)
days = pd.date_range("2000", "2009-12-31")
lat, lon = (
    xr.DataArray(v, {n: v}) for n, v in [("lat", np.arange(45, 76, 2)), ("lon", np.arange(-30, 41, 2))]
)
north, east = (xr.DataArray(rng.uniform(*span, len(days)), {"time": days}) for span in [(52, 68), (-18, 28)])
pressure = 1018 - 30 * np.exp(-(((north - lat) / 7) ** 2) - ((east - lon) / 14) ** 2)
pressure += rng.normal(0, 2, pressure.shape)

anomaly = pressure - pressure.mean("time")
# Grid cells shrink towards the pole, so each counts by its area.
area = np.cos(np.deg2rad(lat)).broadcast_like(anomaly[0])
som = SOM((3, 4), topology="rect", feature_weights=area.values.ravel()).fit(anomaly)

types = som.weights_.reshape(12, len(lat), len(lon))
calendar = pd.Series(som.labels_, days, name="type")
shares, reach = np.bincount(calendar, minlength=12) / len(days), np.abs(types).max()
print(f"{len(days):,} synthetic days. The first week's types: {calendar[:7].tolist()}")

figure, axes = plt.subplots(3, 4, figsize=(10, 6), sharex=True, sharey=True, layout="constrained")
for unit, ax in enumerate(axes.flat):
    shading = ax.pcolormesh(lon, lat, types[unit], cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.set_title(f"Type {unit}: {shares[unit]:.0%} of days")
figure.colorbar(shading, ax=axes, label="Pressure anomaly, hPa")
figure.supxlabel("Longitude")
figure.supylabel("Latitude")
figure.savefig("weather_types.png")
print("Wrote weather_types.png")
