"""Our own CSV export, as written or as a spreadsheet saved it again."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, get_args
from uuid import UUID

from clbench_aggregator.importers.block import OWN_SOURCE, TOOLS, Block, cut_short
from clbench_aggregator.importers.numbers import whole
from clbench_aggregator.importers.paste import Paste, quoted
from clbench_aggregator.importers.spreadsheet import Dates, Numbers, restore_version, unescape
from clbench_aggregator.importers.tables import MAX_HEADER, SURPLUS, Table
from clbench_aggregator.importers.tools.reports import explain
from clbench_schemas.catalogue import METRICS, OVERALL
from clbench_schemas.report import MAX_TEXT, DeviceType, Record, Status

NEEDED = ("report_id", "metric", "value")

# A title or a few empty rows may stand above the header.
_HEADER_WITHIN = 10 * MAX_HEADER
_ID_COLUMN = re.compile(r"""report[_ ]id["' ]*+(?:[,;\t|]|$)""", re.IGNORECASE | re.MULTILINE)
_DEVICE_COLUMNS = {
    "device_name": "name",
    "vendor": "vendor",
    "driver_version": "driver_version",
    # The strings these were derived from are not exported, so identity takes them as given.
    "model": "exported_model",
    "driver_stack": "exported_stack",
}
_HOST_COLUMNS = {"os": "os", "arch": "arch", "kernel_version": "os_version"}
_OF_RESULT = ("metric", "unit", "value", "status")

Row = dict[str, str]


def find(paste: Paste) -> Table | None:
    """The export's table, if the file is one."""
    for found in _ID_COLUMN.finditer(paste.text, 0, _HEADER_WITHIN):
        table = Table(paste, found.start())
        if "report_id" in table.columns and {"metric", "machine"} & set(table.columns):
            return table
    return None


def parse(table: Table) -> Iterator[Block]:
    paste = table.paste
    if "sample" in table.columns or not set(NEEDED) <= set(table.columns):
        failure = (
            f"an export needs the columns {', '.join(NEEDED)} and one row for each result; "
            "export it without --wide or --samples"
        )
        yield Block.at(paste, table.start, OWN_SOURCE, failure=failure)
        return
    reports: dict[UUID, list[tuple[int, Row]]] = {}
    for at, row in table:
        identifier = row.get("report_id", "")
        try:
            report_id = UUID(identifier)
        except ValueError:
            # A second export below the first repeats the header, and a fence has one cell.
            if len(row) > 1 and not _ID_COLUMN.match(identifier):
                paste.note(at, f"{quoted(identifier)} is not a report id; row left out")
            continue
        if SURPLUS in row:
            paste.note(at, "this row has more cells than the header; quote its decimal commas")
        elif "value" not in row or ("status" in table.columns and "status" not in row):
            cut_short(paste, at, "this row")
        elif report_id in reports:
            # Every row repeats its report's columns; holding them once halves the memory.
            reports[report_id].append((at, {key: row[key] for key in _OF_RESULT if key in row}))
        else:
            reports[report_id] = [(at, row)]
    rows = [row for group in reports.values() for _, row in group]
    numbers = Numbers((row["value"] for row in rows), table.delimiter)
    dates = Dates(row.get("measured_at", "") for row in rows)
    for report_id, group in reports.items():
        yield _block(paste, report_id, group, numbers, dates)
    if not reports:
        yield Block.at(paste, table.start, OWN_SOURCE, empty_because="the export has no rows")


def _block(
    paste: Paste, report_id: UUID, rows: list[tuple[int, Row]], numbers: Numbers, dates: Dates
) -> Block:
    at, first = rows[0][0], {column: unescape(cell) for column, cell in rows[0][1].items()}
    source = first.get("source", "").lower()
    block = Block.at(paste, at, source if source in TOOLS else OWN_SOURCE)
    block.machine, block.origin = first.get("machine"), first.get("origin", "")[:MAX_TEXT] or None
    block.tool_version = first.get("tool_version", "").replace(",", ".")[:MAX_TEXT] or None
    device: dict[str, Any] = {
        field: first.get(column) or None for column, field in _DEVICE_COLUMNS.items()
    }
    device["name"] = device["name"] or device["exported_model"]
    if (kind := first.get("device_type", "").lower()) in get_args(DeviceType):
        device["type"] = kind
    for column in ("compute_units", "clock_mhz"):
        device[column] = whole(first.get(column, ""))
    measured_at = None
    try:
        device["driver_version"] = restore_version(
            first.get("driver_version", ""), first.get("driver_stack", "")
        )
    except ValueError as error:
        device["driver_version"] = None
        paste.note(at, f"{error}; left out")
    try:
        measured_at = dates.read(first.get("measured_at", ""))
    except ValueError as error:
        paste.note(at, f"{error}; left out")

    results: dict[str, dict[str, Any]] = {}
    for offset, row in rows:
        try:
            if result := _result(row, numbers):
                kept = results.setdefault(result["metric"], result)
                if kept != result:
                    raise ValueError(f"this report has another row for {result['metric']}")
        except ValueError as error:
            paste.note(offset, f"{error}; left out")
    try:
        block.record = Record.model_validate(
            {
                "report_id": report_id,
                "measured_at": measured_at,
                "host": {field: first.get(name) or None for name, field in _HOST_COLUMNS.items()},
                "device": {field: value for field, value in device.items() if value},
                "results": list(results.values()),
            }
        )
    except ValueError as error:
        block.failure = f"these rows are not a valid report: {explain(error)}"
    return block


def _result(row: Row, numbers: Numbers) -> dict[str, Any] | None:
    name, status = row.get("metric", "").lower(), row.get("status", "").lower() or "ok"
    # The overall score is derived again, and an export holds no curve's points.
    if name in ("", OVERALL) or (name in METRICS and METRICS[name].x_unit and status == "ok"):
        return None
    if name not in METRICS:
        raise ValueError(f"{quoted(name)} is not a metric that this version knows")
    if status not in get_args(Status):
        raise ValueError(f"{quoted(status)} is not a status")
    if status != "ok":
        return {"metric": name, "status": status}
    unit = row.get("unit") or METRICS[name].unit
    if _letters(unit) != _letters(METRICS[name].unit):
        raise ValueError(f"{name} is in {quoted(unit)}, not in {METRICS[name].unit}")
    return {"metric": name, "status": status, "printed": numbers.read(name, row["value"])}


@lru_cache(maxsize=64)
def _letters(unit: str) -> str:
    """Spreadsheets often garble the µ of µs."""
    return re.sub("[^a-z]", "", unit.lower()).removeprefix("u")
