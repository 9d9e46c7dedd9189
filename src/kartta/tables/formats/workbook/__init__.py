"""Excel and OpenDocument workbooks."""

from kartta.tables.formats import Format
from kartta.tables.formats.workbook.reading import OLE, ZIP, is_workbook, read
from kartta.tables.formats.workbook.writing import check_size, write

__all__ = ["FORMAT", "ZIP", "is_workbook"]

FORMAT = Format(read, (ZIP, OLE), writers={".xlsx": write}, check_size=check_size, has_sheets=True)
