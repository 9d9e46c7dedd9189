"""Rows unlike those a map learned from: their score, its limits, and the screening of training rows."""

from kartta.analysis.novelty.calibration import Calibration, calibrate_novelty
from kartta.analysis.novelty.score import Findings, Novelty

__all__ = ["Calibration", "Findings", "Novelty", "calibrate_novelty"]
