"""Filters for listings that are prepared over all runs, and so cannot choose among them."""

from typing import ClassVar

from clbench_aggregator.listings.filters import Filters


class SeriesFilters(Filters):
    """A class variable takes an inherited option away."""

    battery: ClassVar[None] = None  # type: ignore[misc]
    overrides: ClassVar[bool] = False  # type: ignore[misc]

    @property
    def is_costly(self) -> bool:
        return False

    @property
    def series_sql(self) -> str:
        """A condition on `derived.pools` joined to a table that has the column `os`."""
        return self.model_copy(update={"driver": None, "since": None, "until": None}).reports_sql


class UndatedFilters(SeriesFilters):
    driver: ClassVar[None] = None  # type: ignore[misc]
    since: ClassVar[None] = None  # type: ignore[misc]
    until: ClassVar[None] = None  # type: ignore[misc]
