"""Keeping the derived tables in step with the reports, a few models at a time.

Each model's statistics are stored with a fingerprint of the reports they came from. A model is
stale when the fingerprints differ, so a crash cannot make one be forgotten.
"""

from collections import defaultdict
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from clbench_aggregator.stats.derived import STALE, STEPS, VIEWS
from clbench_aggregator.stats.peers import Judged
from clbench_aggregator.stats.runs import Runs
from clbench_aggregator.stats.steps import Columns, Step, joined
from clbench_aggregator.store.sql import Cursor, column, put_setting, setting, transaction

# Reports in one transaction, which bounds its memory. A larger model goes alone.
BATCH_REPORTS = 70_000

_FINGERPRINTS = """
    SELECT model_id, bit_xor(hash(report, revision)) AS fingerprint, count(*) AS reports
    FROM visible_reports {where} GROUP BY model_id"""

_STEPS = [
    Step("models", _FINGERPRINTS.format(where=f"WHERE {STALE}")),
    *STEPS,
]
# The modules of `stats` that decide what the derived tables hold.
_SOURCES = {"derived", "groups", "peers", "rules", "runs", "steps", "summary"} | {
    step.compute.__module__.rpartition(".")[2] for step in _STEPS if step.compute
}
_VERSION = sha256(
    "".join(
        [step.sql for step in _STEPS]
        + [
            files("clbench_aggregator.stats").joinpath(f"{name}.py").read_text("utf-8")
            for name in sorted(_SOURCES)
        ]
    ).encode()
).hexdigest()

# A model comes earlier the larger the share of its reports that is new.
_FIND_STALE = f"""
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
            db.execute(f"CREATE TABLE derived.{step.name} AS FROM {step.name}")
        db.execute(VIEWS)
        put_setting(db, "derived_version", _VERSION)


def refresh(db: Cursor, budget: int | None) -> Refreshed:
    stale = db.execute(_FIND_STALE).fetchall()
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
    """Leave each step's rows for these models in a temporary table of its name."""
    db.register("stale", {"model_id": np.array(models, np.int64)})
    runs = Runs(db, f"{STALE} AND set_aside IS NULL")
    metric_ids = column(db, "SELECT metric_id FROM metrics ORDER BY metric_id")
    pieces: dict[str, list[Columns]] = defaultdict(list)
    for figures in runs.figures(metric_ids, with_outliers=True):
        judged = Judged(runs, figures)
        for step in _STEPS:
            if step.compute:
                pieces[step.name].append(step.compute(judged))
    for step in _STEPS:
        if step.compute:
            db.register("computed", joined(pieces.pop(step.name)))
        db.execute(
            f"""CREATE OR REPLACE TEMP TABLE {step.name} AS
                SELECT *, hash(*COLUMNS(*)) AS row_hash FROM ({step.sql})"""
        )


def _keep(db: Cursor) -> None:
    """Write only the rows that differ, since an upload changes few of its model's."""
    for step in _STEPS:
        db.execute(
            f"""DELETE FROM derived.{step.name}
                WHERE {STALE} AND row_hash NOT IN (SELECT row_hash FROM {step.name});
                INSERT INTO derived.{step.name} FROM {step.name}
                ANTI JOIN (FROM derived.{step.name} WHERE {STALE}) USING (row_hash)"""
        )
