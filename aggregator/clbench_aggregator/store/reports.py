"""Adding, reading and erasing whole reports."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import Enum
from typing import TYPE_CHECKING
from uuid import UUID

from clbench_aggregator.errors import Conflict, Forbidden, NotFound, Withdrawn
from clbench_aggregator.store.entry import Entry, Facts, restore
from clbench_aggregator.store.sql import Arguments, Cursor, column
from clbench_aggregator.stored import Stored

if TYPE_CHECKING:
    from clbench_aggregator.store.database import Database, Tally

# Bodies read by one query: a few megabytes.
READ_BATCH = 2048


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


def add(database: "Database", entries: Sequence[Entry]) -> list[Outcome]:
    """Store those that are new, in one transaction."""
    from duckdb import ConstraintException

    try:
        # Nearly every id is new, and the primary key notices when one is not.
        with database.writing() as (db, tally):
            _insert(db, tally, database.metric_ids, entries)
        return [Outcome.NEW] * len(entries)
    except ConstraintException:
        with database.writing() as (db, tally):
            outcomes = _classify(db, entries)
            new = [e for e, found in zip(entries, outcomes, strict=True) if found is Outcome.NEW]
            _insert(db, tally, database.metric_ids, new)
        return outcomes


def _classify(db: Cursor, entries: Sequence[Entry]) -> list[Outcome]:
    known = db.execute(
        """SELECT report_id, machine, digest, device_id FROM reports
           WHERE report_id IN (SELECT unnest(?::UUID[]))""",
        [[entry.report_id for entry in entries]],
    )
    held = {report_id: tuple(content) for report_id, *content in known.fetchall()}
    outcomes = []
    for entry in entries:
        content = (entry.facts.machine, entry.facts.digest, entry.facts.device_id)
        if entry.report_id not in held:
            held[entry.report_id] = content
            outcomes.append(Outcome.NEW)
        elif held[entry.report_id][0] is None:
            outcomes.append(Outcome.WITHDRAWN)
        else:
            outcomes.append(Outcome.SAME if held[entry.report_id] == content else Outcome.CONFLICT)
    return outcomes


def _insert(
    db: Cursor, tally: "Tally", metric_ids: dict[str, int], entries: Sequence[Entry]
) -> None:
    numbered = list(enumerate(entries, tally.last_report + 1))
    now = datetime.now(UTC).replace(tzinfo=None)
    with db.appender("reports") as table:
        table.append_rows(
            [
                (n, e.report_id, now, 0, e.facts.machine in tally.hidden, *e.facts)
                for n, e in numbered
            ]
        )
    tally.last_report += len(entries)
    with db.appender("bodies") as table:
        table.append_rows([(number, entry.body) for number, entry in numbered])
    append_results(db, metric_ids, numbered)
    devices = {
        e.facts.device_id: e.description for e in entries if e.facts.device_id not in tally.devices
    }
    if devices:
        with db.appender("devices") as table:
            table.append_rows(list(devices.items()))
        tally.devices.update(devices)


def append_results(
    db: Cursor, metric_ids: dict[str, int], numbered: Iterable[tuple[int, Entry]]
) -> None:
    with db.appender("results") as table:
        table.append_rows(
            [
                (number, metric_ids[metric], status, value, noisy, implausible)
                for number, entry in numbered
                for metric, status, value, noisy, implausible in entry.figures
            ]
        )


def withdraw(database: "Database", report_id: UUID, machine: str) -> None:
    """Erase all of a report but its id."""
    with database.writing() as (db, tally):
        found = db.execute(
            """SELECT report, machine, device_id FROM reports
               WHERE report_id = ? AND machine IS NOT NULL""",
            [report_id],
        ).fetchall()
        if found and found[0][1] == machine:
            _erase(db, tally, found[0][0], found[0][2])
    if not found:
        raise NotFound(f"There is no report {report_id}.")
    if found[0][1] != machine:
        raise Forbidden("Only the key that uploaded a report can withdraw it.")
    database.generation += 1


def _erase(db: Cursor, tally: "Tally", report: int, device_id: int) -> None:
    blanks = ", ".join(f"{name} = NULL" for name in ("received_at", "hidden", *Facts._fields))
    db.execute(f"UPDATE reports SET {blanks} WHERE report = ?", [report])
    db.execute("DELETE FROM results WHERE report = ?", [report])
    db.execute("DELETE FROM bodies WHERE report = ?", [report])
    if not column(db, "SELECT 1 FROM reports WHERE device_id = ? LIMIT 1", [device_id]):
        db.execute("DELETE FROM devices WHERE device_id = ?", [device_id])
        tally.devices.discard(device_id)


def get(db: Cursor, report_id: UUID) -> Stored:
    """A report as it was given. Hidden and withdrawn ones are not found."""
    for _, stored in read(db, "report_id = ? AND NOT hidden", [report_id]):
        return stored
    raise NotFound(f"There is no report {report_id}.")


def read(db: Cursor, condition: str, arguments: Arguments = ()) -> Iterator[tuple[int, Stored]]:
    """Each report whose row in `reports` meets the condition, whole, with its number."""
    numbers = column(
        db,
        f"SELECT report FROM reports WHERE machine IS NOT NULL AND ({condition}) ORDER BY report",
        arguments,
    )
    for start in range(0, len(numbers), READ_BATCH):
        batch = numbers[start : start + READ_BATCH]
        found = db.execute(
            """SELECT report, report_id, source, tool_version, machine, origin, body, description
               FROM reports JOIN bodies USING (report) JOIN devices USING (device_id)
               WHERE report BETWEEN ? AND ? AND report IN (SELECT unnest(?)) ORDER BY report""",
            [batch[0], batch[-1], batch],
        ).fetchall()
        for number, report_id, source, version, machine, origin, body, description in found:
            record = restore(report_id, body, description)
            yield (
                number,
                Stored(
                    source=source,
                    tool_version=version,
                    machine=machine,
                    origin=origin,
                    record=record,
                ),
            )
