"""CSV, TSV and space-aligned text. Any file that no other format takes is read as this."""

from kartta.tables.formats import Format
from kartta.tables.formats.delimited.reading import read
from kartta.tables.formats.delimited.writing import write

FORMAT = Format(read, writers=dict.fromkeys((".csv", ".tsv", ".txt"), write))
