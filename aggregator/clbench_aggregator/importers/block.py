"""What a parser makes of one device's output, before it becomes a stored record."""

from dataclasses import dataclass, field
from typing import Any

from clbench_aggregator.importers.numbers import amount
from clbench_aggregator.importers.paste import Paste, quoted
from clbench_schemas.report import Record, Status

OPENCL = "OpenCL"
# The source of our own reports and export rows: nothing shows that they were not edited.
OWN_SOURCE = "clbench-import"
TOOLS = (
    "opencl-benchmark",
    "clpeak",
    "babelstream",
    "mixbench",
    "geekbench",
    "clinfo",
    "boinc",
    OWN_SOURCE,
)
# These tools describe a device and measure nothing.
FACTS_ONLY = ("clinfo", "boinc")


@dataclass
class Block:
    tool: str
    # The line and offset where it starts, which put blocks of several tools in file order.
    position: tuple[int, int]
    tool_version: str | None = None
    api: str = OPENCL
    os: str | None = None
    # Fields of a report's Device.
    device: dict[str, Any] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    statuses: dict[str, Status] = field(default_factory=dict)
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    failed_validation: bool = False
    # Why a tool's output holds nothing to list, such as "clinfo found no device".
    empty_because: str | None = None
    # Why it cannot be read.
    failure: str | None = None
    # Our own formats come with a whole record, and an export with its machine and credit.
    record: Record | None = None
    machine: str | None = None
    origin: str | None = None

    @classmethod
    def at(cls, paste: Paste, offset: int, tool: str, **fields: Any) -> "Block":
        return cls(tool, (paste.line_at(offset), offset), **fields)

    def read(
        self, paste: Paste, offset: int, label: str, text: str, scale: float = 1
    ) -> float | None:
        """The figure, or None and a note. Another API's figures are not worth a note."""
        value = amount(text, scale)
        if value is None and self.api == OPENCL:
            paste.note(offset, f"{label} is {quoted(text)}, not a positive number; left out")
        return value

    def add(self, paste: Paste, offset: int, metric: str, text: str, scale: float = 1) -> None:
        if (value := self.read(paste, offset, metric, text, scale)) is not None:
            self.values[metric] = value


def cut_short(paste: Paste, offset: int, what: str) -> None:
    paste.note(offset, f"the text is cut short in {what}; left out")
