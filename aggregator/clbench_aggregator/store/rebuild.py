"""Deriving identity, values and flags again from the stored reports, under today's rules."""

from typing import TYPE_CHECKING, Any

from clbench_aggregator.errors import Invalid
from clbench_aggregator.identity import RulesError, load_rules
from clbench_aggregator.store import reports
from clbench_aggregator.store.entry import Entry, Facts, prepare
from clbench_aggregator.store.ledger import Ledger
from clbench_aggregator.store.sql import column, put_setting

if TYPE_CHECKING:
    from clbench_aggregator.store.database import Database

# Reports in one transaction: uploads wait for it, so it is short.
BATCH_REPORTS = 500

# The digest and the device's key stand for the report as it was first stored.
_DERIVED = Facts._fields[Facts._fields.index("machine_id") :]


def rebuild(database: "Database", rules_text: str | None) -> int:
    """Return how many reports changed. `rules_text` replaces the operator's identity rules."""
    if rules_text is not None:
        try:
            load_rules(rules_text)
        except RulesError as error:
            raise Invalid(str(error)) from error
        with database.writing() as (db, _):
            put_setting(db, "rules", rules_text)
        database.rules_text = rules_text
    changed = done = 0
    # Uploads that arrive meanwhile are included, since some were prepared under the old rules.
    while True:
        with database.reading() as db:
            batch = reports.read(db, "report > ? AND report <= ?", [done, done + BATCH_REPORTS])
            entries = {number: prepare(stored, database.rules) for number, stored in batch}
            last = column(db, "SELECT coalesce(max(report), 0) FROM reports")[0]
        if entries:
            with database.writing() as (_, ledger):
                changed += _replace(ledger, entries)
        done += BATCH_REPORTS
        if done >= last:
            break
    database.forget_statistics()
    return changed


def _replace(ledger: Ledger, entries: dict[int, Entry]) -> int:
    db, span = ledger.db, [min(entries), max(entries)]
    facts = db.execute(
        f"""SELECT report, revision, {", ".join(_DERIVED)} FROM reports
            WHERE report BETWEEN ? AND ? AND machine IS NOT NULL""",
        span,
    ).fetchall()
    figures: dict[int, set[tuple[object, ...]]] = {}
    for number, *figure in db.execute(
        """SELECT report, metric, status, value, noisy, implausible
           FROM results JOIN metrics USING (metric_id) WHERE report BETWEEN ? AND ?""",
        span,
    ).fetchall():
        figures.setdefault(number, set()).add(tuple(figure))
    changed: list[tuple[Any, ...]] = [
        (number, revision + 1, *fresh)
        for number, revision, *old in facts
        if (fresh := list(entries[number].facts[-len(_DERIVED) :])) != old
        or set(zip(*entries[number].figures.columns(), strict=True)) != figures.get(number, set())
    ]
    if changed:
        columns = ["report", "revision", *_DERIVED]
        with db.appender("reports", columns=columns, action="update", key=["report"]) as table:
            table.append_rows(changed)
        numbers = [row[0] for row in changed]
        db.execute("DELETE FROM results WHERE report IN (SELECT unnest(?))", [numbers])
        ledger.append_results({number: entries[number].figures for number in numbers})
    return len(changed)
