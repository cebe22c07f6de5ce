"""Keeping the derived tables in step with the reports, a few models at a time.

Each model's statistics are stored with a fingerprint of the reports they came from. A model is
stale when the fingerprints differ, so a crash cannot make one be forgotten.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clbench_aggregator import stats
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
# Any change to the statistics' code makes the derived tables again.
_SOURCES = sorted(Path(stats.__file__).parent.glob("*.py"))
_VERSION = sha256(
    "".join([_FINGERPRINTS, *(p.read_text("utf-8") for p in _SOURCES)]).encode()
).hexdigest()

_FIND_STALE = f"""
    SELECT model_id, coalesce(now.reports, 0) AS size,
           (abs(size - coalesce(was.reports, 0)) + 1) / (size + 1)
    FROM ({_FINGERPRINTS.format(where="")}) now FULL JOIN derived.models was USING (model_id)
    WHERE now.fingerprint IS DISTINCT FROM was.fingerprint ORDER BY size"""


class Stale(NamedTuple):
    id: int
    # In reports.
    size: int
    changed_share: float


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


def find_stale(db: Cursor) -> list[Stale]:
    return [Stale(*row) for row in db.execute(_FIND_STALE).fetchall()]


def first_batch(models: Sequence[Stale], reports: int = BATCH_REPORTS) -> list[int]:
    """The leading models that fit. The first goes whatever its size."""
    totals = list(accumulate(model.size for model in models))
    return [model.id for model in models[: max(bisect_right(totals, reports), 1)]]


def refresh(db: Cursor, models: list[int]) -> None:
    with transaction(db):
        _compute(db, models)
        _keep(db)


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
