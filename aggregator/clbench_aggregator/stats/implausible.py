"""Results that the hardware cannot have produced, judged without peers."""

from clbench_aggregator.identity import Identity
from clbench_schemas.peak import estimated_peak
from clbench_schemas.report import Record
from clbench_schemas.text import format_value

# Chips boost, and drivers miscount their units.
PEAK_ALLOWANCE = 8


def implausible(record: Record, identity: Identity) -> dict[str, str]:
    """Map each implausible metric to the reason, in words."""
    peak = estimated_peak(record.device, "fp32")
    value = next((r.value for r in record.results if r.metric == "fp32"), None)
    if peak and value and value > PEAK_ALLOWANCE * peak:
        return {"fp32": f"The hardware can reach about {format_value(peak)} GFLOP/s."}
    return {}
