"""Reading and erasing whole reports."""

from collections.abc import Iterator
from typing import TYPE_CHECKING
from uuid import UUID

from clbench_aggregator.errors import Forbidden, NotFound
from clbench_aggregator.store.entry import Facts, restore
from clbench_aggregator.store.sql import Arguments, Cursor, column
from clbench_aggregator.stored import Stored

if TYPE_CHECKING:
    from clbench_aggregator.store.database import Database

# Bodies read by one query: a few megabytes.
READ_BATCH = 2048


def withdraw(database: "Database", report_id: UUID, machine: str) -> None:
    """Erase all of a report but its id."""
    blanks = ", ".join(f"{name} = NULL" for name in ("received_at", "hidden", *Facts._fields))
    with database.writing() as (db, ledger):
        found = db.execute(
            """SELECT report, machine, device_id FROM reports
               WHERE report_id = ? AND machine IS NOT NULL""",
            [report_id],
        ).fetchone()
        if found is None:
            raise NotFound(f"There is no report {report_id}.")
        report, uploader, device_id = found
        if uploader != machine:
            raise Forbidden("Only the key that uploaded a report can withdraw it.")
        db.execute(f"UPDATE reports SET {blanks} WHERE report = ?", [report])
        db.execute("DELETE FROM results WHERE report = ?", [report])
        db.execute("DELETE FROM bodies WHERE report = ?", [report])
        if not column(db, "SELECT 1 FROM reports WHERE device_id = ? LIMIT 1", [device_id]):
            db.execute("DELETE FROM devices WHERE device_id = ?", [device_id])
            ledger.devices.discard(device_id)
    database.generation += 1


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
