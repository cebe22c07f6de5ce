"""What an uploader is told: where each figure stands, and any flags.

The figures are kept in memory for each model, so that an upload costs no query. They show the
other machines as of the last refresh.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from clbench_aggregator.stats.groups import Matrix
from clbench_aggregator.stats.rules import ESTABLISHED_MACHINES, outlier_reason
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.entry import Entry
from clbench_aggregator.store.sql import Cursor, column
from clbench_aggregator.stored import CHECKED_SOURCE
from clbench_schemas.catalogue import METRICS

# Another driver is named when its worse quartile beats this driver's better one by this factor.
FASTER_FACTOR = 1.1
# Pools and cohorts in memory, at about 2 KB each. The models that changed longest ago make room.
MAX_GROUPS = 30_000
# Models read by one query.
LOAD_MODELS = 500

_POOLS = f"""SELECT pool_id FROM derived.pools SEMI JOIN wanted USING (model_id)
             WHERE source = '{CHECKED_SOURCE}'"""
_FIGURES = "median, machines, q1, q3, expected_low, expected_high, peers"
# A small cohort that is judged by its pool's range is known by its pool.
_GROUPS = f"""
    SELECT model_id, id, metric_id,
           coalesce(COLUMNS(* EXCLUDE (model_id, id, metric_id))::DOUBLE, 'nan')
    FROM (SELECT model_id, pool_id AS id, metric_id, {_FIGURES}, false AS own
          FROM derived.pool_stats WHERE pool_id IN ({_POOLS})
          UNION ALL
          SELECT model_id, cohort_id, metric_id, {_FIGURES}, own
          FROM derived.cohort_stats WHERE pool_id IN ({_POOLS})
          AND (machines >= {ESTABLISHED_MACHINES} OR peers IS NOT NULL))"""
_DRIVERS = f"""
    SELECT cohort_id, concat_ws(' ', driver_stack, driver_version)
    FROM derived.cohorts JOIN derived.pools USING (pool_id) WHERE pool_id IN ({_POOLS})"""


class Model(NamedTuple):
    """Arrays have an entry for each metric, and NaN for what is unknown."""

    # The median and the number of machines.
    pools: dict[int, Matrix]
    # By pool or cohort: the better quartile, the expected range, its peers, and `own`.
    groups: dict[int, Any]
    # Of the fastest established cohort: its name, median and worse quartile.
    fastest: tuple[list[str], Matrix]


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._models: dict[int, Model] = {}
        self._by_age: dict[int, int] = {}
        self._lower_is_better = np.zeros(len(database.metric_ids), bool)
        for metric in METRICS.values():
            self._lower_is_better[database.metric_ids[metric.name]] = metric.lower_is_better
        self._direction: list[int] = np.where(self._lower_is_better, -1, 1).tolist()

    def load_commonest(self) -> None:
        with self._database.reading(latest=False) as db:
            ranked = column(db, "SELECT model_id FROM derived.models ORDER BY reports")
        self.load(ranked[-MAX_GROUPS:])

    def load(self, model_ids: Sequence[int]) -> None:
        """Read these models' figures again. One thread at a time may call this."""
        for start in range(0, len(model_ids), LOAD_MODELS):
            wanted = model_ids[start : start + LOAD_MODELS]
            with self._database.reading(latest=False) as db:
                found = self._read(db, wanted)
            self._models.update(found)
            for model_id in wanted:
                self._by_age.pop(model_id, None)
                if model_id in found:
                    self._by_age[model_id] = len(found[model_id].groups)
                else:
                    self._models.pop(model_id, None)
            excess = sum(self._by_age.values()) - MAX_GROUPS
            while excess > 0:
                oldest = next(iter(self._by_age))
                excess -= self._by_age.pop(oldest)
                del self._models[oldest]

    def _read(self, db: Cursor, model_ids: Sequence[int]) -> dict[int, Model]:
        db.register("wanted", {"model_id": np.array(model_ids, np.int64)})
        drivers = dict(db.execute(_DRIVERS).fetchall())
        owners, ids, metric_ids, *columns = db.execute(_GROUPS).fetchnumpy().values()
        groups, first, group_of = np.unique(ids, return_index=True, return_inverse=True)
        table = np.full((len(columns), len(groups), len(self._lower_is_better)), np.nan)
        table[:, group_of, metric_ids] = columns
        median, machines, q1, q3, *expected = table
        better, worse = np.where(self._lower_is_better, [q1, q3], [q3, q1])
        judging = np.stack([better, *expected], axis=1, dtype=np.float32)
        names = np.array([drivers.get(group, "") for group in groups.tolist()], object)
        established = (machines >= ESTABLISHED_MACHINES) & (names != "")[:, None]
        speed = np.where(established, np.where(self._lower_is_better, 1 / median, median), 0)
        worse[~established] = np.nan
        members: dict[int, list[int]] = {}
        for row, owner in enumerate(owners[first].tolist()):
            members.setdefault(owner, []).append(row)
        metrics, models = np.arange(table.shape[2]), {}
        for owner, rows in members.items():
            best = np.take(rows, speed[rows].argmax(axis=0))
            models[owner] = Model(
                {int(groups[row]): table[:2, row].copy() for row in rows if not names[row]},
                dict(zip(groups[rows].tolist(), judging[rows], strict=True)),
                (names[best].tolist(), np.array([median[best, metrics], worse[best, metrics]])),
            )
        return models

    def json(self, entry: Entry, licence: str | None) -> bytes:
        """A `Receipt`, without the cost of building the model."""
        flags = [
            {"metric": metric, "flag": "implausible", "reason": reason}
            for metric, reason in entry.figures.implausible.items()
        ]
        model = None if entry.facts.set_aside else self._models.get(entry.facts.model_id)
        has_peers = model and entry.facts.pool_id in model.pools
        return to_json(
            {
                "report_id": entry.report_id,
                "model": entry.facts.model,
                "page": f"/reports/{entry.report_id}",
                "standings": self._standings(entry, model, flags) if model and has_peers else [],
                "flags": flags,
                "licence": licence,
            }
        )

    def _standings(
        self, entry: Entry, model: Model, flags: list[dict[str, Any]]
    ) -> list[dict[str, Any]]:
        """Adds the outliers to `flags`."""
        pool = model.groups[entry.facts.pool_id]
        cohort = model.groups.get(entry.facts.cohort_id, pool)
        better, low, high, peers, own = np.where(cohort == cohort, cohort, pool).tolist()
        medians, machines = model.pools[entry.facts.pool_id].tolist()
        names, (fastest_medians, fastest_worse) = model.fastest[0], model.fastest[1].tolist()
        numbers, standings = self._database.metric_ids, []
        for metric, value in entry.figures.values.items():
            n = numbers[metric]
            if not machines[n] > 0:
                continue
            if (value < low[n] or value > high[n]) and metric not in entry.figures.implausible:
                reason = outlier_reason(metric, value, low[n], high[n], int(peers[n]), bool(own[n]))
                flags.append({"metric": metric, "flag": "outlier", "reason": reason})
            standing = {"metric": metric, "median": medians[n], "machines": int(machines[n])}
            if (fastest_worse[n] / better[n]) ** self._direction[n] > FASTER_FACTOR:
                standing |= {"faster_driver": names[n], "faster_median": fastest_medians[n]}
            standings.append(standing)
        return standings
