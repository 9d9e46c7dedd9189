"""Rows unlike those a map learned from: their score, its limits, and the screening of training rows."""

from kartta.analysis.novelty.calibration import Calibration, calibrate_novelty
from kartta.analysis.novelty.findings import Basis, Findings
from kartta.analysis.novelty.score import Novelty, Past

__all__ = ["Basis", "Calibration", "Findings", "Novelty", "Past", "calibrate_novelty"]
