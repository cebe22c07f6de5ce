import duckdb
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from clbench_aggregator.stats.groups import Groups
from clbench_aggregator.stats.summary import interval_rank

CELL = st.floats(1e-3, 1e6) | st.just(np.nan)


@given(st.lists(st.tuples(st.integers(-3, 3), CELL, CELL), min_size=1, max_size=80))
def test_quantiles_are_duckdbs(cells):
    labels, first, second = map(np.array, zip(*cells, strict=True))
    values, groups = np.array([first, second]), Groups(labels)
    db = duckdb.default_connection()
    db.register("cells", {"label": labels, "a": first, "b": second})

    def expected(aggregate):
        rows = db.sql(f"SELECT {aggregate} FROM cells GROUP BY label ORDER BY label").fetchall()
        return np.array(rows, float).T

    ordered = groups.sort(values)
    np.testing.assert_allclose(
        ordered.quantile(0.25), expected("quantile_cont(a, .25), quantile_cont(b, .25)")
    )
    np.testing.assert_allclose(groups.median(values), expected("median(a), median(b)"))
    np.testing.assert_equal(ordered.nth(ordered.count - 1), expected("max(a), max(b)"))
    assert np.isnan(ordered.nth(ordered.count)).all()


def test_the_interval_holds_the_median_95_times_in_100_and_is_hardly_wider_than_needed():
    machines = np.arange(1, 20_000)
    rank = interval_rank(machines)
    assert list(machines[rank < 1]) == [1, 2, 3, 4, 5]
    assert (2 * binom.cdf(rank - 1, machines, 0.5) <= 0.05).all()
    assert (2 * binom.cdf(rank + 1, machines, 0.5) > 0.05).all()
