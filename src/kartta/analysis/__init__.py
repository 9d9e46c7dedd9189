"""Arrays in, arrays out: what a trained map says about its data."""
