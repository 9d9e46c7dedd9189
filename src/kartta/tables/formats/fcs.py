"""Flow and mass cytometry's FCS files, through FlowIO."""

import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kartta.errors import DataError
from kartta.tables.formats import Format
from kartta.tables.frames import from_frame
from kartta.tables.options import ReadOptions
from kartta.tables.raw import RawTable


def read(path: Path, options: ReadOptions) -> RawTable:
    """Open the events on a linear scale. A column is named for its marker, or else for its channel."""
    try:
        import flowio
    except ImportError:
        raise DataError(f"{path.name} is an FCS file, which needs FlowIO; run pip install flowio.") from None
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            # Many instruments give the end of the data one byte late. The reshape checks the count.
            warnings.filterwarnings("ignore", ".*incorrect data offset")
            data = flowio.FlowData(file, ignore_offset_error=True)
        events = data.as_array().reshape(data.event_count, len(data.pnn_labels))
    except flowio.exceptions.MultipleDataSetsError:
        raise DataError(f"{path.name} holds several data sets; export one to a file of its own.") from None
    except (flowio.exceptions.FlowIOException, ValueError, LookupError, EOFError, RuntimeError) as error:
        raise DataError(f"{path.name} is an FCS file that FlowIO cannot read ({error}).") from None
    markers = [" ".join(marker.split()) for marker in data.pns_labels]
    names = [
        marker if marker and markers.count(marker) == 1 else channel
        for marker, channel in zip(markers, data.pnn_labels, strict=True)
    ]
    notes = []
    if data.text.keys() & {"spill", "spillover"}:
        notes.append("The file has a spillover matrix, which was not applied; the values are as stored.")
    clock = [] if data.time_index is None else [names[data.time_index]]
    return replace(from_frame(pd.DataFrame(events, columns=names, copy=False)), notes=notes, untrained=clock)


FORMAT = Format(
    read, signatures=tuple(b"FCS%s    " % version for version in (b"2.0", b"3.0", b"3.1", b"3.2"))
)
