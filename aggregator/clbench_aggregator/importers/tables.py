"""CSV tables, as a tool wrote them or a spreadsheet saved them again."""

import csv
import re
from collections.abc import Iterator

from clbench_aggregator.importers.paste import Paste

# Keeps a row's cells that come after its header's last column.
SURPLUS = "+"

# Several times the longest header of any table read here.
MAX_HEADER = 1000

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Table:
    """The rows under a header line, each with its offset, keyed by lower-case column name."""

    def __init__(self, paste: Paste, header_at: int, end: int | None = None) -> None:
        self.paste = paste
        earliest = max(0, header_at - MAX_HEADER)
        self.start = paste.text.rfind("\n", earliest, header_at) + 1 or earliest
        self.end = len(paste.text) if end is None else end
        header = paste.text[self.start : min(self.end, header_at + MAX_HEADER)].partition("\n")[0]
        self.delimiter = max(",;\t|", key=header.count)
        self.columns = [
            "_".join(cell.strip("\"' ").lower().split()) for cell in header.split(self.delimiter)
        ]
        self._read_to = self.start

    def _lines(self) -> Iterator[str]:
        for line in _LINE.finditer(self.paste.text, self.start, self.end):
            self._read_to = line.end()
            yield line[0]

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        rows = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True)
        offset = self.start
        try:
            next(rows, None)
            offset = self._read_to
            for cells in rows:
                row = dict(zip(self.columns, map(str.strip, cells), strict=False))
                if any(cells[len(self.columns) :]):
                    row[SURPLUS] = cells[len(self.columns)]
                if any(row.values()):
                    yield offset, row
                offset = self._read_to
        except csv.Error as error:
            self.paste.note(offset, f"the table cannot be read from here on ({error})")
