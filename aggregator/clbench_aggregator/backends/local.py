"""Every operation, on a file that this process holds. The server's routes call these too."""

from collections.abc import Sequence
from pathlib import Path
from uuid import UUID

from clbench_aggregator.listings.frame import Listing, Params
from clbench_aggregator.store import backup, moderation, rebuild, reports
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.entry import machine_of, prepare, uploaded
from clbench_aggregator.store.ledger import Outcome
from clbench_aggregator.store.receipts import Receipts
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import Stored
from clbench_schemas.receipt import Receipt
from clbench_schemas.report import Report


class Local:
    def __init__(self, database: Database) -> None:
        self.database = database

    def listing(self, listing: Listing, params: Params) -> list[Row]:
        self.database.refresh()
        with self.database.reading() as db:
            return listing.query(db, params)

    def submit(self, report: Report, key: str) -> Receipt:
        entry = prepare(uploaded(report, machine_of(key)), self.database.rules)
        self.database.refresh()
        receipts = Receipts(self.database)
        receipts.load([entry.facts.model_id])
        [outcome] = self.database.add([entry])
        outcome.check(report.report_id)
        return Receipt.model_validate_json(receipts.json(entry, licence=None))

    def withdraw(self, report_id: UUID, key: str) -> None:
        reports.withdraw(self.database, report_id, machine_of(key))

    def report(self, report_id: UUID) -> Stored:
        with self.database.reading() as db:
            return reports.get(db, report_id)

    def add_imports(self, items: Sequence[Stored]) -> list[bool]:
        entries = [prepare(stored, self.database.rules) for stored in items]
        return [found is Outcome.NEW for found in self.database.add(entries)]

    def moderate(self, target: str, hidden: bool, reason: str) -> int:
        return moderation.moderate(self.database, target, hidden, reason)

    def moderation_log(self) -> list[Row]:
        return moderation.log(self.database)

    def rules(self) -> str:
        return self.database.rules_text

    def rebuild(self, rules: str | None) -> int:
        return rebuild.rebuild(self.database, rules)

    def backup(self, target: Path, samples: bool) -> None:
        backup.copy_to(self.database, target, samples)
