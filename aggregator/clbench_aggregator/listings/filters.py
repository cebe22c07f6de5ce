"""The options that narrow a listing or an export, and the SQL they stand for."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints

from clbench_aggregator.listings.frame import Params
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import MAX_TEXT, DeviceType

ALL_METRICS = "all"


def _known_metric(name: str) -> str:
    if name != ALL_METRICS and name not in METRICS:
        raise ValueError(f"not a metric; choose from {ALL_METRICS}, {', '.join(METRICS)}")
    return name


Words = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
MetricName = Annotated[
    str, AfterValidator(_known_metric), Field(json_schema_extra={"enum": [ALL_METRICS, *METRICS]})
]

# Each condition uses its option's name as the parameter. Names match whatever their case.
_OF_POOLS = {
    "vendor": "lower(vendor) = lower($vendor)",
    "model": "lower(model) = lower($model)",
    "type": "device_type = $type",
    "stack": "lower(driver_stack) = lower($stack)",
    "source": "lower(source) = lower($source)",
    "tool_version": "starts_with(tool_version || '.', $tool_version || '.')",
    "search": """list_bool_and([contains(lower(concat_ws(' ', vendor, model, driver_stack)), word)
                                FOR word IN string_split(lower($search), ' ')])""",
}
_OF_REPORTS = {
    "driver": "driver_version = $driver",
    "os": "lower(os) = lower($os)",
    "since": "measured_at::DATE >= $since",
    "until": "measured_at::DATE <= $until",
    "battery": "coalesce(on_battery, false) = $battery",
}


class Filters(Params):
    metric: MetricName = Field(ALL_METRICS, description="One metric, or 'all'.")
    vendor: Words | None = Field(None, description="Only this vendor.")
    model: Words | None = Field(None, description="Only this model, by its full name.")
    search: Words | None = Field(None, description="Words in the vendor, model or driver stack.")
    type: DeviceType | None = Field(None, description="Only this type of device.")
    stack: Words | None = Field(None, description="Only this driver stack.")
    driver: Words | None = Field(None, description="Only this driver version.")
    source: Words | None = Field(None, description="Only results of this tool, such as clbench.")
    tool_version: Words | None = Field(
        None, description="Only this version of the tool; 6 selects 6.2.1 too."
    )
    os: Words | None = Field(None, description="Only this system: linux, windows, macos...")
    since: date | None = Field(
        None, description="Only runs on or after this day (YYYY-MM-DD, UTC)."
    )
    until: date | None = Field(None, description="Only runs on or before this day.")
    battery: bool | None = Field(None, description="Only runs on battery, or only the others.")
    overrides: bool = Field(
        False, description="Also count runs in which a device was told to pose as another."
    )

    @property
    def selects_reports(self) -> bool:
        """Whether the stored summaries, which cover whole pools, cannot answer."""
        return self.overrides or bool(self._given(_OF_REPORTS))

    @property
    def selects_only_systems(self) -> bool:
        return not self.overrides and list(self._given(_OF_REPORTS)) == ["os"]

    @property
    def is_costly(self) -> bool:
        return self.selects_reports or (self.metric == ALL_METRICS and self.model is None)

    @property
    def metric_sql(self) -> str:
        """A condition on `metric_id`."""
        if self.metric == ALL_METRICS:
            return "true"
        return f"metric_id = (SELECT metric_id FROM metrics WHERE {self.metric_name_sql})"

    @property
    def metric_name_sql(self) -> str:
        """A condition on `metrics`. The name comes from the catalogue, so it is safe."""
        return "true" if self.metric == ALL_METRICS else f"metric = '{self.metric}'"

    @property
    def pools_sql(self) -> str:
        """A condition on `derived.pools`, which ignores the options that select reports."""
        return " AND ".join(self._given(_OF_POOLS).values()) or "true"

    @property
    def reports_sql(self) -> str:
        """A condition on `visible_reports`."""
        return " AND ".join([self.pools_sql, *self._given(_OF_REPORTS).values()])

    @property
    def counted_sql(self) -> str:
        """A condition on `visible_reports` that also drops what statistics must not count."""
        allowed = " OR set_aside = 'identity_override'" if self.overrides else ""
        return f"{self.reports_sql} AND (set_aside IS NULL{allowed})"

    def arguments(self, sql: str) -> dict[str, Any]:
        """The values of those parameters that a query made from the conditions uses."""
        given = self._given(_OF_POOLS | _OF_REPORTS)
        return {name: getattr(self, name) for name in given if re.search(rf"\${name}\b", sql)}

    def _given(self, conditions: dict[str, str]) -> dict[str, str]:
        return {name: sql for name, sql in conditions.items() if getattr(self, name) is not None}
