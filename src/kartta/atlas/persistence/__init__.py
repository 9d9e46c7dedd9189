"""Models on disk: what a file may hold, its keys, its older versions, and its container."""
