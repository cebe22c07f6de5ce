"""What an uploader is told: where each figure stands, and any flags.

The figures are kept in memory for each model, so that an upload costs no query. They show the
other machines as of the last refresh.
"""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from clbench_aggregator.stats.rules import ESTABLISHED_MACHINES, outlier_reason
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.entry import Entry
from clbench_aggregator.stored import CHECKED_SOURCE
from clbench_schemas.catalogue import METRICS

# Another driver is named when its lower quartile beats this driver's upper one by this factor.
FASTER_FACTOR = 1.1
# Cohorts and pools in memory, at about 2 KB each. Past this they are loaded again on demand.
MAX_GROUPS = 60_000

_WANTED = f"""pool_id IN (SELECT pool_id FROM derived.pools WHERE source = '{CHECKED_SOURCE}'
                          AND model_id IN (SELECT unnest($models::BIGINT[])))"""


class Model(NamedTuple):
    # By pool, then metric: the median and the number of machines.
    standings: dict[int, dict[str, tuple[float, int]]]
    # By pool or cohort, a row for each metric: its better quartile, and the expected range's
    # low, high, peers and whether they are the cohort's own. Unknown is NaN.
    groups: dict[int, NDArray[np.float32]]
    # By metric, of the fastest established driver: its name, median and worse quartile.
    fastest: dict[str, tuple[str, float, float]]


_UNKNOWN = Model({}, {}, {})


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._models: dict[int, Model] = {}
        self._loading = threading.Lock()

    def ensure(self, model_ids: Iterable[int]) -> None:
        if missing := {model_id for model_id in model_ids if model_id not in self._models}:
            self.load(missing)

    def load(self, model_ids: Iterable[int]) -> None:
        models = {model_id: Model({}, {}, {}) for model_id in model_ids}
        wanted = {"models": list(models)}
        with self._database.reading() as db:
            for model_id, pool_id, metrics, medians, machines in db.execute(
                f"""SELECT model_id, pool_id, list(metric), list(median), list(machines)
                    FROM derived.pool_stats JOIN metrics USING (metric_id)
                    WHERE {_WANTED} AND machines > 0 GROUP BY ALL""",
                wanted,
            ).fetchall():
                figures = zip(medians, machines, strict=True)
                models[model_id].standings[pool_id] = dict(zip(metrics, figures, strict=True))
            for model_id, metric, *fastest in db.execute(
                f"""SELECT model_id, metric, concat_ws(' ', driver_stack, driver_version), median,
                           if(lower_is_better, q3, q1)
                    FROM derived.cohort_stats JOIN metrics USING (metric_id)
                    JOIN derived.cohorts USING (model_id, pool_id, cohort_id)
                    JOIN derived.pools USING (model_id, pool_id)
                    WHERE {_WANTED} AND machines >= {ESTABLISHED_MACHINES}
                    QUALIFY row_number() OVER (PARTITION BY model_id, metric
                        ORDER BY if(lower_is_better, median, -median), cohort_id) = 1""",
                wanted,
            ).fetchall():
                models[model_id].fastest[metric] = tuple(fastest)
            columns = db.execute(
                f"""SELECT model_id, id, metric_id, if(lower_is_better, q1, q3)::FLOAT,
                           expected_low::FLOAT, expected_high::FLOAT, peers::FLOAT, own::FLOAT
                    FROM (SELECT *, cohort_id AS id FROM derived.cohort_stats UNION ALL BY NAME
                          SELECT *, pool_id AS id, false AS own FROM derived.pool_stats)
                    JOIN metrics USING (metric_id) WHERE {_WANTED}""",
                wanted,
            ).fetchnumpy()
        owners, ids, metric_ids, *values = columns.values()
        groups, first, group_of = np.unique(ids, return_index=True, return_inverse=True)
        table = np.full((len(groups), len(self._database.metric_ids), 5), np.nan, np.float32)
        table[group_of, metric_ids] = np.column_stack([np.ma.filled(v, np.nan) for v in values])
        for owner, group, rows in zip(owners[first].tolist(), groups.tolist(), table, strict=True):
            models[owner].groups[group] = rows.copy()
        with self._loading:
            if sum(len(model.groups) + 1 for model in self._models.values()) > MAX_GROUPS:
                self._models = {}
            self._models.update(models)

    def json(self, entry: Entry, licence: str | None) -> bytes:
        """A `Receipt`. Building the model itself would double the cost of an upload."""
        facts, metric_ids = entry.facts, self._database.metric_ids
        model = _UNKNOWN if facts.set_aside else self._models.get(facts.model_id, _UNKNOWN)
        peers = model.standings.get(facts.pool_id, {})
        group = model.groups.get(facts.cohort_id, model.groups.get(facts.pool_id))
        rows = None if group is None else group.tolist()
        standings: list[dict[str, Any]] = []
        flags = []
        for metric, _, value, _, implausible in entry.figures:
            if implausible:
                flags.append({"metric": metric, "flag": "implausible", "reason": implausible})
            if value is None or rows is None or metric not in peers:
                continue
            better_quartile, low, high, count, own = rows[metric_ids[metric]]
            if not implausible and (value < low or value > high):
                reason = outlier_reason(metric, value, low, high, int(count), bool(own))
                flags.append({"metric": metric, "flag": "outlier", "reason": reason})
            median, machines = peers[metric]
            standings.append({"metric": metric, "median": median, "machines": machines})
            if fastest := model.fastest.get(metric):
                gain = fastest[2] / better_quartile
                if (1 / gain if METRICS[metric].lower_is_better else gain) > FASTER_FACTOR:
                    standings[-1] |= {"faster_driver": fastest[0], "faster_median": fastest[1]}
        return to_json(
            {
                "report_id": entry.report_id,
                "model": facts.model,
                "page": f"/reports/{entry.report_id}",
                "standings": standings,
                "flags": flags,
                "licence": licence,
            }
        )
