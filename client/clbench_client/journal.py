"""What a run has done so far, on disk before each test, in case the whole machine dies in it."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass

import psutil
from pydantic import BaseModel, TypeAdapter, ValidationError

from clbench_client.files import sync_folder, write_durably
from clbench_schemas.home import home
from clbench_schemas.report import Device, Report, Result

# The boot time is derived from the clock, and moves a little when that is adjusted.
SAME_BOOT_SECONDS = 30


class _Start(BaseModel):
    # The report without its results.
    draft: dict[str, object]
    destination: str | None
    booted_at: float


@dataclass(frozen=True)
class Death:
    """A run that never ended: what it had measured, and the test it was in."""

    report: Report
    destination: str | None
    fatal: Result | None


class Journal:
    """One line for the device, then one as each test starts and one as it ends.

    Only the holder of the measuring lock may use it.
    """

    def __init__(self) -> None:
        self._path = home() / "journal.jsonl"

    def begin(self, draft: dict[str, object], destination: str | None) -> None:
        start = _Start(draft=draft, destination=destination, booted_at=psutil.boot_time())
        self._path.write_bytes(start.model_dump_json().encode() + b"\n")
        sync_folder(self._path.parent)

    def starting(self, metric: str) -> None:
        self._append(json.dumps(metric), durably=True)

    def finished(self, result: Result) -> None:
        self._append(result.model_dump_json(exclude_none=True), durably=False)

    def end(self) -> None:
        if self._path.exists():
            self._path.unlink()
            sync_folder(self._path.parent)

    def death(self) -> Death | None:
        """What an earlier run left behind, if anything."""
        try:
            first, *lines = self._path.read_bytes().splitlines()
            start = _Start.model_validate_json(first)
        except (FileNotFoundError, ValueError):
            return None
        results: dict[str, Result] = {}
        running = None
        # A power cut can tear the last line.
        with suppress(ValueError):
            for entry in map(json.loads, lines):
                running = entry if isinstance(entry, str) else None
                if running is None:
                    results.setdefault(entry["metric"], Result.model_validate(entry))
        fatal = None
        if running:
            if abs(psutil.boot_time() - start.booted_at) > SAME_BOOT_SECONDS:
                fatal = Result(metric=running, status="crashed", reason="the machine went down")
            else:
                fatal = Result(metric=running, status="error", reason="the run was killed")
            results.setdefault(running, fatal)
        if not results:
            return None
        report = Report.model_validate({**start.draft, "results": list(results.values())})
        return Death(report, start.destination, fatal)

    def _append(self, line: str, *, durably: bool) -> None:
        with self._path.open("ab") as file:
            file.write(line.encode() + b"\n")
            if durably:
                file.flush()
                os.fsync(file.fileno())


class Skips:
    """The tests in which a run died, by device and driver. A new driver gets a new chance."""

    _FORMAT = TypeAdapter(dict[str, dict[str, Result]])

    def __init__(self) -> None:
        self._path = home() / "skipped.json"
        try:
            self._fatal = self._FORMAT.validate_json(self._path.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._fatal = {}

    def of(self, device: Device) -> dict[str, Result]:
        return self._fatal.setdefault(
            f"{device.platform} | {device.name} | {device.driver_version}", {}
        )

    def add(self, device: Device, fatal: Result) -> None:
        self.of(device)[fatal.metric] = fatal
        self._save()

    def forget(self, device: Device, metric: str) -> None:
        if self.of(device).pop(metric, None):
            self._save()

    def _save(self) -> None:
        write_durably(self._path, self._FORMAT.dump_json(self._fatal, exclude_none=True).decode())
