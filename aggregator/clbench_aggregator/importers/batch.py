"""One import: everything read, repeats found, the rest handed to a store."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from clbench_aggregator.identity import Rules, identify
from clbench_aggregator.importers.entries import Entry, mark_repeats
from clbench_aggregator.importers.reading import Reading
from clbench_aggregator.stats.implausible import implausible
from clbench_aggregator.stored import Stored

COLUMNS = (
    *("file", "line", "tool", "tool_version", "device_name", "driver_version", "compute_units"),
    *("clock_mhz", "vendor", "model", "identifies", "device_type", "driver_stack", "metrics"),
    *("claimed_gflops", "implausible", "outcome", "report_id"),
)


class Batch:
    def __init__(self, readings: Iterable[Reading]) -> None:
        self.readings = list(readings)
        self.entries = [entry for reading in self.readings for entry in reading.entries]
        mark_repeats(self._new())

    def _new(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.outcome == "new"]

    def store(
        self, add_imports: Callable[[list[Stored]], Sequence[bool]], origin: str | None = None
    ) -> None:
        """`origin` is public. File names are never stored."""
        if entries := self._new():
            answers = add_imports([_stored(entry, origin) for entry in entries])
            for entry, is_new in zip(entries, answers, strict=True):
                entry.outcome = "stored" if is_new else "known"

    def counts(self) -> Counter[str]:
        """Device blocks by outcome, and as "failed" the files and reports that were unreadable."""
        counts = Counter[str](entry.outcome for entry in self.entries)
        counts["skipped"] += sum(reading.unlisted for reading in self.readings)
        counts["failed"] = sum(reading.failures for reading in self.readings)
        return counts

    def rows(self, rules: Rules | None = None) -> list[dict[str, Any]]:
        """The listing: one row for each device block, in file order."""
        return [_row(entry, rules) for entry in self.entries]


def _stored(entry: Entry, origin: str | None) -> Stored:
    return Stored(
        source=entry.block.tool,
        tool_version=entry.block.tool_version,
        machine=entry.machine,
        origin=origin or entry.block.origin,
        record=entry.record,
    )


def _row(entry: Entry, rules: Rules | None) -> dict[str, Any]:
    record, device = entry.record, entry.record.device
    identity = identify(device, record.host, rules)
    return {
        "file": entry.file,
        "line": entry.block.position[0],
        "tool": entry.block.tool,
        "tool_version": entry.block.tool_version,
        "device_name": device.name,
        "driver_version": device.driver_version,
        # As printed: a record holds a driver's 0 as unknown.
        "compute_units": entry.block.device.get("compute_units", device.compute_units),
        "clock_mhz": entry.block.device.get("clock_mhz", device.clock_mhz),
        "vendor": identity.vendor,
        "model": identity.model if device.name else None,
        "identifies": identity.identifies,
        "device_type": identity.device_type if device.name else None,
        "driver_stack": identity.driver_stack,
        "metrics": entry.values,
        "claimed_gflops": device.claimed_gflops,
        "implausible": list(implausible(record, identity)),
        "outcome": entry.outcome,
        "report_id": str(record.report_id),
    }
