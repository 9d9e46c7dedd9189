"""What a file leaves unsaid: where the table starts and ends, and what its columns are.

Whatever is skipped or assumed gets a note, and where two readings are plausible the error asks.
"""
