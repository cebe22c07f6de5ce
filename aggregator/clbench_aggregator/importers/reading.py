"""Reading files, folders and standard input, with every tool's parser."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from clbench_aggregator.importers.block import FACTS_ONLY, OPENCL, Block
from clbench_aggregator.importers.entries import Entry, machine_of, to_record
from clbench_aggregator.importers.paste import Note, Paste, clean
from clbench_aggregator.importers.tools import (
    babelstream,
    boinc,
    clinfo,
    clpeak,
    clpeak_files,
    export,
    geekbench,
    mixbench,
    opencl_benchmark,
    reports,
)

# A thousand times the longest output of any tool, and about 350,000 rows of an export.
MAX_FILE_BYTES = 64 * 1024 * 1024
# More than real output can fit into that size; each one costs a few kilobytes of memory.
MAX_BLOCKS = 250_000
STDIN = "-"

_PARSERS = (
    opencl_benchmark,
    clpeak,
    clpeak_files,
    babelstream,
    mixbench,
    geekbench,
    clinfo,
    boinc,
    reports,
)
_UNRECOGNISED = (
    "no result found; expected the text output of OpenCL-Benchmark, clpeak, BabelStream, "
    "mixbench, Geekbench, clinfo or BOINC, or a clbench report or CSV export"
)


@dataclass
class Reading:
    """What one file holds."""

    file: str
    entries: list[Entry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # Blocks that are not even listed: another API's, or with no device at all.
    unlisted: int = 0
    failures: int = 0

    def fail(self, line: int | None, message: str) -> "Reading":
        self.failures += 1
        self.notes.append(Note(line, message))
        return self


def read_paths(paths: Iterable[str | Path]) -> Iterator[Reading]:
    """Files, every file under a folder but hidden ones, and `-` for standard input."""
    for path in paths:
        if os.path.isdir(path) and path != STDIN:  # noqa: PTH112 - Path.is_dir can raise.
            yield from _read_folder(path)
        else:
            yield _read_file(str(path))


def _read_folder(top: str | Path) -> Iterator[Reading]:
    errors: list[OSError] = []
    is_empty = True
    for folder, folders, names in os.walk(top, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            is_empty = False
            # Opening a pipe or device that happens to lie in the folder could wait for ever.
            if os.path.isfile(path):  # noqa: PTH113 - Path.is_file can raise.
                yield _read_file(str(path))
            else:
                yield Reading(str(path)).fail(None, "not an ordinary file")
    for error in errors:
        yield Reading(str(error.filename)).fail(None, f"cannot be read: {error.strerror}")
    if is_empty and not errors:
        yield Reading(str(top)).fail(None, "the folder holds no files")


def _read_file(name: str) -> Reading:
    try:
        if name == STDIN:
            return read(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), name)
        with Path(name).open("rb") as file:
            return read(file.read(MAX_FILE_BYTES + 1), name)
    except OSError as error:
        return Reading(name).fail(None, f"cannot be read: {error.strerror}")


def read(data: bytes, file: str = STDIN) -> Reading:
    """Recognise and parse one file's content. Bad input gives notes, never an exception."""
    reading = Reading(file)
    if len(data) > MAX_FILE_BYTES:
        return reading.fail(None, f"over the limit of {MAX_FILE_BYTES >> 20} MiB; split it")
    if not data.strip():
        return reading.fail(None, "the file is empty")
    paste = clean(data)
    blocks = sorted(islice(_blocks(paste), MAX_BLOCKS + 1), key=lambda block: block.position)
    if len(blocks) > MAX_BLOCKS:
        return reading.fail(None, f"over the limit of {MAX_BLOCKS:,} devices; split it")
    reading.notes = paste.notes
    for block in blocks:
        _add(reading, block)
    if not blocks:
        reading.fail(None, _UNRECOGNISED)
    reading.notes = sorted(dict.fromkeys(reading.notes), key=lambda note: note.line or 0)

    file_machine = machine_of(str(entry.record.report_id) for entry in reading.entries)
    for entry in reading.entries:
        exported = entry.block.machine
        entry.machine = machine_of([exported]) if exported else file_machine
    return reading


def _blocks(paste: Paste) -> Iterator[Block]:
    if table := export.find(paste):
        yield from export.parse(table)
        return
    for part in paste.parts():
        for parser in _PARSERS:
            yield from parser.parse(part)


def _add(reading: Reading, block: Block) -> None:
    line = block.position[0]
    if block.failure:
        reading.fail(line, block.failure)
        return
    if block.empty_because or block.api != OPENCL:
        reading.unlisted += 1
        reason = block.empty_because or f"this {block.tool} run used {block.api[:40]}, not OpenCL"
        reading.notes.append(Note(line, f"skipped: {reason}"))
        return
    entry = Entry(reading.file, block, to_record(block))
    reading.entries.append(entry)
    has_figures = block.values or block.curves or (block.record and block.record.results)
    if not entry.record.device.name:
        entry.outcome = "skipped"
        reading.notes.append(Note(line, f"skipped: this {block.tool} output names no device"))
    elif not has_figures and block.tool not in FACTS_ONLY:
        entry.outcome = "skipped"
        reading.notes.append(Note(line, f"skipped: this {block.tool} run has no figures"))
    elif block.failed_validation:
        reading.notes.append(Note(line, "validation failed, so the figures count as wrong_result"))
