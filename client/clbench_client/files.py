"""Reports as files, written so that a power cut leaves the old content or the new."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from pydantic import ValidationError

from clbench_client.errors import UsageError
from clbench_schemas.home import home
from clbench_schemas.report import Report

# Over a thousand reports of the full suite.
MAX_FILE_BYTES = 64 * 1024 * 1024


def write_durably(path: Path, text: str) -> None:
    """The file is readable by its owner alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a new name durable. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def history() -> Path:
    """The folder of every report measured here. Nothing is ever deleted from it."""
    return home() / "reports"


def keep(report: Report) -> None:
    write_durably(history() / f"{report.report_id}.json", report.to_json())


def is_kept(report: Report) -> bool:
    return (history() / f"{report.report_id}.json").exists()


def as_json(reports: Iterable[Report]) -> str:
    """An array with one report a line, each byte for byte as it is sent."""
    return "[\n" + ",\n".join(report.to_json() for report in reports) + "\n]\n"


def read_reports(path: Path) -> list[Report]:
    """One report or an array of them; `-` is standard input."""
    try:
        with sys.stdin.buffer if path == Path("-") else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, too large for reports.")
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not the JSON that --json writes: {error}.") from error
    reports: dict[UUID, Report] = {}
    for position, item in enumerate(parsed if isinstance(parsed, list) else [parsed], 1):
        try:
            report = Report.model_validate(item)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"])) or "the report"
            message = f"Report {position} in {path} is not valid: {field}: {first['msg']}."
            raise UsageError(message) from error
        if reports.setdefault(report.report_id, report) != report:
            raise UsageError(f"{path} holds two different reports with the id {report.report_id}.")
    if not reports:
        raise UsageError(f"{path} holds no report.")
    return list(reports.values())
