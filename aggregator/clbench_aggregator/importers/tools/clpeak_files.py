"""The files clpeak saves: XML in versions 1 and 2, JSON and CSV in version 2."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any
from xml.parsers import expat

from clbench_aggregator.importers.block import OPENCL, Block, cut_short
from clbench_aggregator.importers.documents import members, objects
from clbench_aggregator.importers.paste import Paste
from clbench_aggregator.importers.tables import Table
from clbench_aggregator.importers.tools.clpeak import LATENCY, TOOL, Run, metric_of

_XML_ROOT = re.compile(r"<clpeak[\s>]")
_CSV_HEADER = re.compile(r'format[_ ]version[" ]*+[,;\t|\n]', re.IGNORECASE)
# clpeak writes inf, nan and decimal commas bare, which no JSON parser takes.
_BARE_VALUE = re.compile(r'("value"\s*+:\s*+)([-+\w.#()]++(?:,\d++)?)')
_ENTRY = re.compile(r'"metric"\s*+:')
_DEVICE_KEYS = ("backend", "platform", "device", "driver")

Row = Mapping[str, Any]


def parse(paste: Paste) -> Iterator[Block]:
    text = paste.text
    if "<clpeak" in text:
        for start, end in _spans(_XML_ROOT, text):
            yield from _XmlReader(paste, start).read(text[start:end])
    if '"entries"' in text or '"clpeak_version"' in text:
        yield from _json(paste)
    if "format_version" in text.lower().replace(" ", "_"):
        for start, end in _spans(_CSV_HEADER, text):
            yield from _gather(paste, _csv_rows(Table(paste, start, end)), {})


def _spans(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    return pairwise([*(found.start() for found in pattern.finditer(text)), len(text)])


def _new_run(paste: Paste, at: int, row: Row, root: Row) -> Run:
    backend, platform, name, driver = (str(row.get(key) or "") for key in _DEVICE_KEYS)
    block = Block.at(paste, at, TOOL, api=backend or OPENCL)
    block.tool_version = str(root.get("clpeak_version") or "2.x")
    block.os = str(root.get("os") or "")
    block.device.update(name=name, platform=platform, driver_version=driver)
    return Run(paste, block)


def _device_key(row: Row) -> tuple[str, ...]:
    return tuple(str(row.get(key)) for key in _DEVICE_KEYS)


def _gather(paste: Paste, rows: Iterable[tuple[int, Row]], root: Row) -> Iterator[Block]:
    """Group flat rows by device. Identical cards share their strings, so a repeat starts anew."""
    props = {
        _device_key(device): {str(prop.get("k")): prop for prop in members(device.get("props"))}
        for device in members(root.get("devices"))
    }
    runs: dict[tuple[str, ...], Run] = {}
    for at, row in rows:
        key, test, name = _device_key(row), str(row.get("test")), str(row.get("metric"))
        if key in runs and runs[key].has(test, name):
            yield runs.pop(key).finish()
        if key not in runs:
            runs[key] = _new_run(paste, at, row, root)
            for label in ("Compute units", "Clock frequency"):
                runs[key].fact(label, str(props.get(key, {}).get(label, {}).get("v")))
        value, unit, status = (str(row.get(column) or "") for column in ("value", "unit", "status"))
        runs[key].add(at, test, name, value, unit, status)
    yield from (run.finish() for run in runs.values())


def _json(original: Paste) -> Iterator[Block]:
    paste = original.rewritten(_BARE_VALUE.sub(r'\1"\2"', original.text))
    for start, document in objects(paste, '"backend"'):
        entries = [entry for entry in members(document.get("entries")) if "metric" in entry]
        # The parser gives no positions, but each entry has one "metric" key.
        offsets = (found.start() for found in _ENTRY.finditer(paste.text, start))
        rows = zip(entries, chain(offsets, repeat(start)), strict=False)
        yield from _gather(paste, ((at, entry) for entry, at in rows), document)


def _csv_rows(table: Table) -> Iterator[tuple[int, Row]]:
    for at, row in table:
        if not row.get("format_version", "").isdigit():
            continue
        # A value's decimal comma, left unquoted, moves its decimals into the next column.
        if row.get("value") and row.get("reason", "").isdigit():
            row["value"] += "." + row["reason"]
        if {"test", "metric", "value", "reason"} <= row.keys():
            yield at, row
        else:
            cut_short(table.paste, at, "this row")


class _XmlReader:
    """Reads from the root element on, so no declaration or entity before it has any effect."""

    def __init__(self, paste: Paste, start: int) -> None:
        self.paste, self.start = paste, start
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.CharacterDataHandler = self._characters
        self.path: list[tuple[str, dict[str, str]]] = []
        self.characters: list[str] = []
        self.run: Run | None = None
        self.blocks: list[Block] = []
        self.line_starts = [start]

    def read(self, text: str) -> list[Block]:
        self.line_starts += [self.start + found.end() for found in re.finditer("\n", text)]
        document, closing, _ = text.partition("</clpeak>")
        try:
            self.parser.Parse(document + closing, True)
        except expat.ExpatError as error:
            problem = expat.ErrorString(error.code)
            self.paste.note(self._at(), f"the XML is cut short or damaged here ({problem})")
        if self.run:
            self.blocks.append(self.run.finish(is_cut=True))
        return self.blocks

    def _at(self) -> int:
        return self.line_starts[min(self.parser.CurrentLineNumber, len(self.line_starts)) - 1]

    def _characters(self, text: str) -> None:
        self.characters.append(text)

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self.path.append((tag, attributes))
        self.characters = []
        root = self.path[0][1]
        if tag == "run":
            self.run = _new_run(self.paste, self._at(), attributes, root)
        elif tag == "device":
            platform = self.path[-2][1]
            row = {
                "backend": platform.get("backend"),
                "platform": platform.get("name"),
                "device": attributes.get("name"),
                "driver": attributes.get("driver_version"),
            }
            self.run = _new_run(self.paste, self._at(), row, {"clpeak_version": "1.x"} | root)
            self.run.fact("compute units", attributes.get("compute_units", ""))
            self.run.fact("clock frequency", attributes.get("clock_frequency", ""))
        elif tag == "prop" and self.run:
            self.run.fact(attributes.get("name", ""), attributes.get("value", ""))

    def _close(self, tag: str) -> None:
        _, attributes = self.path.pop()
        text, self.characters = "".join(self.characters).strip(), []
        if self.run is None or not self.path:
            return
        if tag in ("run", "device"):
            self.blocks.append(self.run.finish())
            self.run = None
            return
        # Version 1 names its elements; version 2 has <test name=...> and <metric name=...>.
        parent, about = self.path[-1]
        test, row = (
            about.get("name", "") if parent == "test" else parent,
            attributes.get("name", tag),
        )
        if tag == LATENCY and text:
            test, row = LATENCY, "dispatch"
        if metric_of(test, row):
            if self.run.has(test, row):
                # Identical cards share one <run>.
                self.blocks.append(first := self.run.finish())
                empty = replace(first, values={}, statuses={}, device=dict(first.device))
                empty.position = (self.paste.line_at(self._at()), self._at())
                self.run = Run(self.paste, empty)
            status = attributes.get("status", "")
            self.run.add(self._at(), test, row, text, about.get("unit", ""), status)
