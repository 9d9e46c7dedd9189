"""Winner search and per-unit sums: the only code that touches every row."""

from kartta.engine.codebook import Match
from kartta.engine.compiling import on_compile
from kartta.engine.metric import METRICS, Metric
from kartta.engine.source import AnySource, Source, stratified_indices
from kartta.engine.totals import Totals

__all__ = ["METRICS", "AnySource", "Match", "Metric", "Source", "Totals", "on_compile", "stratified_indices"]
