"""Hiding a report or a machine from every answer, reversibly and on the record."""

from typing import TYPE_CHECKING

from clbench_aggregator.errors import Invalid, NotFound
from clbench_aggregator.store.sql import Row, column, rows

if TYPE_CHECKING:
    from clbench_aggregator.store.database import Database

_NAMED = "machine IS NOT NULL AND $target IN (machine, report_id::VARCHAR)"
_HIDDEN = "(machine IN (FROM hidden_targets) OR report_id::VARCHAR IN (FROM hidden_targets))"


def moderate(database: "Database", target: str, hidden: bool, reason: str) -> int:
    """Return how many reports changed. A hidden machine's later uploads are hidden too."""
    if not reason.strip():
        raise Invalid("reason: say why, for the log.")
    named = {"target": target.strip().lower()}
    with database.writing() as (db, ledger):
        known = named["target"] in ledger.hidden
        if not known and not column(db, f"SELECT 1 FROM reports WHERE {_NAMED} LIMIT 1", named):
            raise NotFound(f"There is no report or machine {target}.")
        db.execute(
            """INSERT INTO moderation
               SELECT count(*) + 1, now() AT TIME ZONE 'UTC', $hidden, $target, $reason
               FROM moderation""",
            named | {"hidden": hidden, "reason": reason},
        )
        ledger.hidden = set(column(db, "FROM hidden_targets"))
        changed: int = column(
            db,
            f"""UPDATE reports SET hidden = NOT hidden, revision = revision + 1
                WHERE {_NAMED} AND hidden != {_HIDDEN}""",
            named,
        )[0]
    database.generation += 1
    return changed


def log(database: "Database") -> list[Row]:
    with database.reading() as db:
        return rows(
            db,
            """SELECT logged_at, if(hidden, 'hide', 'unhide') AS action, target, reason
               FROM moderation ORDER BY entry""",
        )
