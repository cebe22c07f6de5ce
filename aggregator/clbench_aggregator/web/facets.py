"""What the database holds, for menus to offer."""

from dataclasses import dataclass

from clbench_aggregator.store.sql import Cursor, column

# Uploaders can invent any number of vendors. A menu has the commonest; search finds the others.
MENU_ENTRIES = 40


@dataclass(frozen=True)
class Facets:
    vendors: list[str]
    stacks: list[str]
    sources: list[str]
    metrics: set[str]
    models: int
    reports: int


def facets(db: Cursor) -> Facets:
    def commonest(name: str) -> list[str]:
        sql = f"""SELECT {name} FROM derived.pools WHERE {name} IS NOT NULL
                  GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {MENU_ENTRIES}"""
        return sorted(column(db, sql), key=str.lower)

    measured = "SELECT metric FROM metrics SEMI JOIN derived.pool_stats USING (metric_id)"
    return Facets(
        commonest("vendor"),
        commonest("driver_stack"),
        commonest("source"),
        set(column(db, measured)),
        *column(db, "SELECT count(DISTINCT model_id) FROM derived.pools"),
        *column(db, "SELECT count(*) FROM visible_reports"),
    )
