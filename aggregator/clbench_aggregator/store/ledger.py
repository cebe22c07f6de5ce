"""The writer's side of the file: committing new reports, and indexing them afterwards.

Appending to a table costs DuckDB the same for one row as for hundreds. So a commit writes only
what cannot be derived, to `bodies`, and the rows of `reports` and `results` follow in bulk. After a
crash they are derived again from the bodies that have none.
"""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from enum import Enum
from itertools import chain
from uuid import UUID

import numpy as np
from pydantic_core import from_json, to_json

from clbench_aggregator.errors import Conflict, Withdrawn
from clbench_aggregator.identity import Rules
from clbench_aggregator.store.entry import Entry, Figures, prepare, restore
from clbench_aggregator.store.sql import Cursor, column, transaction
from clbench_aggregator.stored import Stored

# Reports committed but not yet indexed. Uploads wait while they are indexed, so they are few.
MAX_UNINDEXED = 256
# New ids are merged into the sorted array when there are this many.
MAX_RECENT_IDS = 50_000

_ENVELOPE = ("source", "tool_version", "machine", "origin")


class Outcome(Enum):
    NEW = "new"
    SAME = "same"
    CONFLICT = "conflict"
    WITHDRAWN = "withdrawn"

    def check(self, report_id: UUID) -> None:
        """Raise unless the uploader's report is now held."""
        if self is Outcome.CONFLICT:
            raise Conflict(
                f"report_id {report_id} belongs to another report, or to another uploader."
            )
        if self is Outcome.WITHDRAWN:
            raise Withdrawn(f"Report {report_id} was withdrawn, and cannot be stored again.")


class Ledger:
    """Remembers enough that a new report needs no query. After any error, make a new one."""

    def __init__(self, db: Cursor, metric_ids: dict[str, int], rules: Rules) -> None:
        self.db, self._metric_ids = db, metric_ids
        self.devices: set[int] = set(column(db, "SELECT device_id FROM devices"))
        self.hidden: set[str] = set(column(db, "SELECT target FROM hidden_targets"))
        self._last: int = column(db, "SELECT coalesce(max(report), 0) FROM reports")[0]
        self.unindexed = self._recover(rules)
        self._last += len(self.unindexed)
        [tails] = db.execute(_ID_TAILS).fetchnumpy().values()
        self._old_ids = np.sort(np.asarray(tails, np.uint64))
        self._recent_ids = {_tail(entry.report_id) for _, _, entry in self.unindexed}
        self._bodies, self._devices = db.appender("bodies"), db.appender("devices")

    def _recover(self, rules: Rules) -> list[tuple[int, datetime, Entry]]:
        found = self.db.execute(
            """SELECT report, envelope, body, description
               FROM bodies JOIN devices ON device_id = (envelope ->> 'device_id')::BIGINT
               WHERE report > ? ORDER BY report""",
            [self._last],
        )
        recovered = []
        for number, text, body, description in found.fetchall():
            envelope = from_json(text)
            record = restore(UUID(envelope["report_id"]), body, description)
            stored = Stored(**{name: envelope[name] for name in _ENVELOPE}, record=record)
            entry = prepare(stored, rules)
            # An upgrade since the crash may have changed how a description is written.
            facts = entry.facts._replace(device_id=envelope["device_id"])
            received = datetime.fromisoformat(envelope["received_at"])
            recovered.append((number, received, entry._replace(facts=facts)))
        return recovered

    def add(self, entries: Sequence[Entry]) -> list[Outcome]:
        """Commit those that are new, together."""
        if len(self.unindexed) >= MAX_UNINDEXED:
            self.index()
        outcomes = self._classify(entries)
        new = [e for e, outcome in zip(entries, outcomes, strict=True) if outcome is Outcome.NEW]
        if not new:
            return outcomes
        now = datetime.now(UTC).replace(tzinfo=None)
        numbered = [(number, now, entry) for number, entry in enumerate(new, self._last + 1)]
        devices = {
            e.facts.device_id: e.description for e in new if e.facts.device_id not in self.devices
        }
        try:
            # A lone flush commits itself, in a fifth less time.
            with transaction(self.db) if devices else nullcontext():
                self._bodies.append_rows([(n, e.body, _envelope(e, now)) for n, _, e in numbered])
                self._bodies.flush()
                if devices:
                    self._devices.append_rows(list(devices.items()))
                    self._devices.flush()
        except BaseException:
            # An appender writes what it still holds when it is dropped.
            self._bodies.clear()
            self._devices.clear()
            raise
        self._last += len(new)
        self.unindexed += numbered
        self.devices.update(devices)
        self._recent_ids.update(_tail(entry.report_id) for entry in new)
        return outcomes

    def index(self) -> None:
        """Give every committed report its rows in `reports` and `results`."""
        if not self.unindexed:
            return
        with transaction(self.db):
            with self.db.appender("reports") as table:
                table.append_rows(
                    [
                        (number, e.report_id, received, 0, e.facts.machine in self.hidden, *e.facts)
                        for number, received, e in self.unindexed
                    ]
                )
            self.append_results({number: entry.figures for number, _, entry in self.unindexed})
        self.unindexed = []
        if len(self._recent_ids) > MAX_RECENT_IDS:
            recent = np.fromiter(self._recent_ids, np.uint64)
            self._old_ids, self._recent_ids = np.sort(np.append(self._old_ids, recent)), set()

    def append_results(self, by_report: dict[int, Figures]) -> None:
        """By column, which holds the interpreter far less than an appender does."""
        every = by_report.values()
        metric, status, value, noisy, implausible = map(
            chain.from_iterable, zip(*map(Figures.columns, every), strict=True)
        )
        columns = {
            "report": np.repeat(list(by_report), [len(figures.statuses) for figures in every]),
            "metric_id": np.fromiter(map(self._metric_ids.get, metric), np.int16),
            "status": np.fromiter(status, object),
            "value": np.fromiter(value, float),
            "noisy": np.fromiter(noisy, bool),
            "implausible": np.fromiter(implausible, object),
        }
        self.db.register("fresh", columns).execute("INSERT INTO results BY NAME FROM fresh")

    def _classify(self, entries: Sequence[Entry]) -> list[Outcome]:
        held = {}
        if suspects := [entry.report_id for entry in entries if self._may_hold(entry.report_id)]:
            self.index()
            known = self.db.execute(
                f"""SELECT report_id, machine, digest, device_id FROM reports
                    WHERE report_id IN ({", ".join(f"'{suspect}'" for suspect in suspects)})"""
            )
            held = {report_id: tuple(content) for report_id, *content in known.fetchall()}
        outcomes = []
        for entry in entries:
            content = (entry.facts.machine, entry.facts.digest, entry.facts.device_id)
            if (earlier := held.get(entry.report_id)) is None:
                held[entry.report_id] = content
                outcomes.append(Outcome.NEW)
            elif earlier[0] is None:
                outcomes.append(Outcome.WITHDRAWN)
            else:
                outcomes.append(Outcome.SAME if earlier == content else Outcome.CONFLICT)
        return outcomes

    def _may_hold(self, report_id: UUID) -> bool:
        tail = _tail(report_id)
        # A search in NumPy would give up the interpreter, and then wait to get it back.
        ids = self._old_ids.data
        place = bisect_left(ids, tail)
        return tail in self._recent_ids or (place < len(ids) and ids[place] == tail)


_ID_TAILS = f"SELECT (report_id::UHUGEINT & {2**64 - 1}::UHUGEINT)::UBIGINT FROM reports"


def _tail(report_id: UUID) -> int:
    return report_id.int & (2**64 - 1)


def _envelope(entry: Entry, received_at: datetime) -> str:
    fields = {name: getattr(entry.facts, name) for name in (*_ENVELOPE, "device_id")}
    return to_json(fields | {"report_id": entry.report_id, "received_at": received_at}).decode()
