"""From blocks to stored records: identifiers that depend only on what was measured."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID, uuid5

from clbench_aggregator.identity import load_rules
from clbench_aggregator.importers.block import FACTS_ONLY, Block
from clbench_schemas.report import MAX_TEXT, Record
from clbench_schemas.text import printable

# Changing it, or what goes into an id, would store every earlier import a second time.
_NAMESPACE = UUID("7d0c1c0e-5b1f-4f6e-9a53-2f1f6c8b04d7")
# Not the clock, which a CPU's driver reads anew each time. Mesa's two stacks share their
# device names and driver version, and differ in the device version.
_TELLING_FACTS = ("device_version", "compute_units", "board_name", "claimed_gflops")

Outcome = Literal["new", "stored", "known", "skipped"]


@dataclass
class Entry:
    """One device block of one file."""

    file: str
    block: Block
    record: Record
    machine: str = ""
    # "new" until the store has answered.
    outcome: Outcome = "new"

    @property
    def values(self) -> dict[str, float]:
        """The figures as printed, including those beside a failed validation."""
        return self.record.values() if self.block.record else self.block.values


def to_record(block: Block) -> Record:
    if block.record:
        return block.record
    device = block.device
    for key, value in device.items():
        if isinstance(value, str):
            device[key] = printable(value).strip()[:MAX_TEXT] or None
    block.tool_version = printable(block.tool_version or "")[:MAX_TEXT] or None
    results: dict[str, dict[str, Any]] = {
        metric: {"status": status} for metric, status in block.statuses.items()
    }
    for metric, value in block.values.items():
        results[metric] = {"status": "ok", "printed": value}
        if block.failed_validation:
            results[metric] = {"status": "wrong_result", "reason": "the tool's validation failed"}
    for metric, curve in block.curves.items():
        results[metric] = {"status": "ok", "points": [{"x": x, "printed": y} for x, y in curve]}
    return Record.model_validate(
        {
            "report_id": uuid5(_NAMESPACE, json.dumps([_subject(block), sorted(_figures(block))])),
            "host": {"os": system_name(block.os)},
            "device": device,
            "results": [{"metric": metric, **result} for metric, result in results.items()],
        }
    )


def system_name(text: str | None) -> str | None:
    """Only the kind of system: the rest of such a line can be anything a person typed."""
    return load_rules().first("os", {"os": text[:MAX_TEXT]}) if text else None


def _subject(block: Block) -> tuple[str, ...]:
    """The tool, device and driver, by the strings that every form of the tool's output has."""
    strings = (block.tool, block.device.get("name"), block.device.get("driver_version"))
    return tuple(" ".join((text or "").split()) for text in strings)


def _figures(block: Block, nudge: int = 0) -> set[tuple[str, str]]:
    """The figures as text; for a tool without any, the telling facts."""
    if block.tool in FACTS_ONLY:
        facts = {fact: block.device.get(fact) for fact in _TELLING_FACTS}
        facts["extensions"] = len(block.device.get("extensions") or ())
        return {(fact, " ".join(str(value).split())) for fact, value in facts.items() if value}
    points = ((f"{name}@{x}", y) for name, curve in block.curves.items() for x, y in curve)
    return {
        (name, _rounded(block, value, nudge)) for name, value in (*block.values.items(), *points)
    }


def _rounded(block: Block, value: float, nudge: int) -> str:
    """Only the digits that every form of a run has, after a nudge by one form's rounding error.

    clpeak's text has two decimals. Its files have four, or in version 1 six significant digits.
    """
    if block.tool != "clpeak":
        return f"{value:.2f}"
    if block.tool_version != "1.x":
        return f"{value + nudge * 0.000051:.2f}"
    return f"{round(value + nudge * (0.0051 if value >= 1e4 else 0.00051), 2):.6g}"


def machine_of(names: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(["import", *sorted(set(names))]).encode()).hexdigest()[:32]


def mark_repeats(entries: Iterable[Entry]) -> None:
    """Mark as known each entry whose figures all stand in a fuller one.

    That covers one run saved in several forms, and a reply that quotes part of a result.
    """
    ids: set[UUID] = set()
    holders: defaultdict[tuple[object, ...], set[int]] = defaultdict(set)
    fullest_first = sorted(entries, key=_fullness, reverse=True)
    for number, entry in enumerate(fullest_first):
        block = entry.block
        if entry.record.report_id in ids:
            entry.outcome = "known"
        ids.add(entry.record.report_id)
        if entry.outcome == "known" or block.record:
            continue
        subject = _subject(block)
        # 14.5650 in a file is 14.56 or 14.57 in the text, so such a figure stands for both.
        readings = defaultdict(list)
        for name, text in _figures(block, -1) | _figures(block, 1):
            readings[name].append(holders[subject, name, text])
        by_rarity = sorted(readings.values(), key=lambda sets: sum(map(len, sets)))
        if by_rarity and any(
            all(any(other in holder for holder in sets) for sets in by_rarity[1:])
            for holder in by_rarity[0]
            for other in holder
        ):
            entry.outcome = "known"
            continue
        for sets in by_rarity:
            for holder in sets:
                holder.add(number)


def _fullness(entry: Entry) -> tuple[int, int, bool]:
    block, record = entry.block, entry.record
    figures = len(entry.values) + sum(map(len, block.curves.values()))
    facts = sum(value is not None for value in record.device.__dict__.values())
    return figures, facts, record.host.os is not None
