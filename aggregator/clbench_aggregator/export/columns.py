"""Every exported column: its type, its meaning and the SQL that gives it."""

import re
from typing import NamedTuple

from clbench_aggregator.export.options import ExportParams
from clbench_aggregator.stored import CHECKED_SOURCE
from clbench_schemas.catalogue import METRICS
from clbench_schemas.text import printable

# A spreadsheet takes a cell that starts like this for a formula.
FORMULA = r"^\s*[=+\-@]"


class Column(NamedTuple):
    name: str
    type: str
    meaning: str
    # Empty where the column is stored under its own name.
    sql: str = ""
    unit: str | None = None


def _text(name: str, meaning: str, sql: str = "") -> Column:
    return Column(name, "VARCHAR", meaning, sql)


# A select list over `devices`.
DEVICE_FACTS = """device_id, (description->>'compute_units')::BIGINT AS compute_units,
                  (description->>'clock_mhz')::BIGINT AS clock_mhz"""

# Over `visible_reports` joined to those facts.
OF_REPORT = [
    _text("report_id", "One device in one run."),
    _text("machine", "The hash of the uploader's key, or of an imported file. It has one vote."),
    _text("source", f"The tool that measured. Only {CHECKED_SOURCE} checks its kernels' output."),
    Column("measured_at", "TIMESTAMP", "When the run began, in UTC, by the machine's clock."),
    _text("vendor", "The maker of the chip."),
    _text("model", "The product or family, under one name whatever the driver calls it."),
    _text("device_name", "The name as the driver gave it."),
    _text("device_type", "gpu, cpu, accelerator or other."),
    _text("driver_stack", "The OpenCL implementation."),
    _text("driver_version", "Its version. This is text: 23.10 comes after 23.9."),
    _text("os", "The operating system."),
]
MORE_OF_REPORT = [
    _text("tool_version", f"The tool's version; for {CHECKED_SOURCE}, that of its suite."),
    Column("compute_units", "BIGINT", "As the driver counts them."),
    Column("clock_mhz", "BIGINT", "As the driver states it.", unit="MHz"),
    _text("arch", "The host's processor architecture."),
    _text("kernel_version", "The version of the system's kernel."),
    _text("llvm_version", "The version of the driver's compiler, where it names one."),
    Column("on_battery", "BOOLEAN", "The machine ran on battery."),
    Column("drifting", "BOOLEAN", "The first test had slowed by over 10% at the end of the run."),
    _text(
        "licence",
        "The terms of an upload. Empty for an import, which keeps the terms of its origin.",
        f"if(source = '{CHECKED_SOURCE}' AND origin IS NULL, $licence, NULL)",
    ),
    _text("origin", "Where an import came from, if the operator said."),
]

_METRIC = [
    _text("metric", "What was measured."),
    _text("unit", "The unit of the value. For a time, lower is better."),
]
_FLAGS = _text(
    "flags",
    "Empty if the result counts in statistics. Else why not, separated by spaces: implausible, "
    "outlier, identity_override, unknown_suite.",
    "nullif(concat_ws(' ', flag, set_aside), '')",
)
OF_RESULT = [
    *_METRIC,
    Column("value", "DOUBLE", "From the median sample. Empty for a failure or a curve."),
    _text("status", "ok, unsupported, wrong_result, build_failed, timeout, crashed or error."),
    _FLAGS,
    Column("noisy", "BOOLEAN", "The samples spread by over 5%. The result still counts."),
]
OF_SAMPLE = [
    *_METRIC,
    Column("x", "DOUBLE", "A curve's position: bytes, or for a roofline operations per byte."),
    Column("sample", "INTEGER", "The sample's number, from 1. Empty for a printed value."),
    Column("work", "DOUBLE", "The operations, bytes or events of the sample."),
    Column("seconds", "DOUBLE", "The time that the sample took.", unit="s"),
    Column("value", "DOUBLE", "This sample alone, or the value that another tool printed."),
    _text("variant", "The form of the kernel that ran."),
    Column("size_bytes", "BIGINT", "The memory that the test worked on.", unit="bytes"),
    _FLAGS,
]


def inert(text: str) -> str:
    """A cell of CSV with no control character, which no spreadsheet takes for a formula."""
    text = printable(text)
    return "'" + text if re.match(FORMULA, text) else text


def details(params: ExportParams) -> list[Column]:
    """The columns that do not describe the report."""
    if not params.wide:
        return OF_SAMPLE if params.samples else OF_RESULT
    figures = [
        Column(metric.name, "DOUBLE", metric.meaning, unit=metric.unit)
        for metric in METRICS.values()
        if not metric.x_unit and params.metric in ("all", metric.name)
    ]
    flags = (
        "Each result whose cell is empty because it failed or does not count, with the cause: "
        "fp32:outlier fp64:crashed."
    )
    return [*figures, _text("flags", flags)]


def columns(params: ExportParams) -> list[Column]:
    return [*OF_REPORT, *details(params), *MORE_OF_REPORT]


def select(wanted: list[Column], form: str | None = None) -> str:
    """A select list. An export's format decides the type of a time."""
    parts = []
    for column in wanted:
        sql = f"({column.sql or column.name})::{column.type}"
        if form and column.type == "TIMESTAMP":
            in_text = f"strftime({sql}, '%Y-%m-%dT%H:%M:%SZ')"
            sql = f"timezone('UTC', {sql})" if form == "parquet" else in_text
        parts.append(f"{sql} AS {column.name}")
    return ", ".join(parts)
