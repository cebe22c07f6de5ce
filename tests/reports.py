"""Reports for tests, as the JSON a client would send."""

from uuid import uuid4

from clbench_schemas.catalogue import METRICS

DEVICE = {
    "name": "Quadro M1000M",
    "vendor": "NVIDIA Corporation",
    "type": "gpu",
    "platform": "NVIDIA CUDA",
    "device_version": "OpenCL 3.0 CUDA",
    "driver_version": "550.163.01",
    "compute_units": 4,
    "clock_mhz": 1071,
}


def result(metric, value):
    """An ok result whose median sample gives exactly this value."""
    at_unit_work = METRICS[metric].value(1, 0.01)
    work = at_unit_work / value if METRICS[metric].lower_is_better else value / at_unit_work
    seconds = [0.01, 0.01001, 0.00999, 0.01002, 0.00998]
    return {"metric": metric, "status": "ok", "work": work, "seconds": seconds}


def report(values=None, device=None, **fields):
    """`values` maps a metric to its figure, or to a status such as "crashed"."""
    results = [
        {"metric": metric, "status": value} if isinstance(value, str) else result(metric, value)
        for metric, value in (values or {"fp32": 1000.0}).items()
    ]
    return {
        "schema_version": 1,
        "suite_version": 1,
        "report_id": str(uuid4()),
        "measured_at": "2027-01-02T15:00:00Z",
        "host": {"os": "linux", "arch": "x86_64"},
        "device": DEVICE | (device or {}),
        "results": results,
    } | fields
