"""Figures of maps, drawn with matplotlib."""
