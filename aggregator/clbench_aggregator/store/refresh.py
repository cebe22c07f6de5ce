"""Keeping the derived tables in step with the reports, a few models at a time.

Each model's statistics are stored with a fingerprint of the reports they came from. A model is
stale when the fingerprints differ, so a crash cannot make one be forgotten.
"""

from hashlib import sha256
from typing import NamedTuple

from clbench_aggregator.stats.derived import STEPS, VIEWS
from clbench_aggregator.stats.steps import Step
from clbench_aggregator.store.sql import Cursor, put_setting, setting, transaction

# Reports in one transaction, which bounds its memory. A larger model goes alone.
BATCH_REPORTS = 30_000

_FINGERPRINTS = """
    SELECT model_id, bit_xor(hash(report, revision)) AS fingerprint, count(*) AS reports
    FROM visible_reports {where} GROUP BY model_id"""

_STEPS = [
    Step("models", _FINGERPRINTS.format(where="SEMI JOIN stale USING (model_id)")),
    *STEPS,
]
_VERSION = sha256(repr((_STEPS, VIEWS)).encode()).hexdigest()

# A model comes earlier the larger the share of its reports that is new.
_STALE = f"""
    SELECT model_id, coalesce(now.reports, 0) AS size
    FROM ({_FINGERPRINTS.format(where="")}) now FULL JOIN derived.models was USING (model_id)
    WHERE now.fingerprint IS DISTINCT FROM was.fingerprint
    ORDER BY (abs(size - coalesce(was.reports, 0)) + 1) / (size + 1) DESC, model_id"""


class Refreshed(NamedTuple):
    models: list[int]
    still_stale: int


def prepare_tables(db: Cursor) -> None:
    """Make the derived tables anew, empty, unless they came from today's queries."""
    if setting(db, "derived_version") == _VERSION:
        return
    with transaction(db):
        db.execute("DROP SCHEMA IF EXISTS derived CASCADE; CREATE SCHEMA derived")
        _compute(db, [])
        for step in _STEPS:
            if step.keep:
                db.execute(f"CREATE TABLE derived.{step.name} AS FROM {step.name}")
        db.execute(VIEWS)
        put_setting(db, "derived_version", _VERSION)


def refresh(db: Cursor, budget: int | None) -> Refreshed:
    stale = db.execute(_STALE).fetchall()
    done: list[int] = []
    for batch in _batches(stale, budget or BATCH_REPORTS):
        with transaction(db):
            _compute(db, batch)
            _keep(db)
        done += batch
        if budget:
            break
    return Refreshed(done, len(stale) - len(done))


def _batches(stale: list[tuple[int, int]], limit: int) -> list[list[int]]:
    batches: list[list[int]] = []
    room = 0
    for model_id, size in stale:
        if not batches or size > room:
            batches.append([])
            room = limit
        batches[-1].append(model_id)
        room -= size
    return batches


def _compute(db: Cursor, models: list[int]) -> None:
    db.execute(
        "CREATE OR REPLACE TEMP TABLE stale AS SELECT unnest(?::BIGINT[]) model_id", [models]
    )
    db.execute(";".join(f"CREATE OR REPLACE TEMP TABLE {s.name} AS {s.sql}" for s in _STEPS))


def _keep(db: Cursor) -> None:
    db.execute(
        ";".join(
            f"""DELETE FROM derived.{step.name} WHERE model_id IN (SELECT model_id FROM stale);
                INSERT INTO derived.{step.name} FROM {step.name}"""
            for step in _STEPS
            if step.keep
        )
    )
