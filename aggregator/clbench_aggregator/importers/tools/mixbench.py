"""mixbench: a table of rate and bandwidth against operations per byte, for each data type."""

import re
from collections.abc import Iterator

from clbench_aggregator.importers.block import OPENCL, Block
from clbench_aggregator.importers.numbers import amount, decimal, whole
from clbench_aggregator.importers.paste import Paste, Token, quoted
from clbench_schemas.report import MAX_POINTS

TOOL = "mixbench"

# Every version of the read-only kernel goes on to at least this many iterations.
LAST_ITERATIONS = 256

_MARK = re.compile(r"mixbench|Single\s++Precision\s++ops|Total CUs:")
_LABELS = re.compile(
    r"""mixbench(?:-(?P<api>\w{1,10}))?(?:/[\w-]{1,20})?\ \((?P<version>v\d[^()\s]{0,40}|compute\ &)
    |(?P<fact>Platform|Device|Driver\s++version|GPU\s++clock\s++rate|OpenCL\s++version|Total\s++CUs
        |CUDA\s++driver\s++version|SYCL\s++version|WarpSize):
    |(?P<table>Single\s++Precision\s++ops(?s:.){0,1000}?GIOPS[",;|\s]*+GB/sec)
    |Address\s++bits:|Total\s++global\s++mem:""",
    re.VERBOSE,
)
_APIS = {"ocl": OPENCL, "hip": "HIP", "sycl": "SYCL", "cpu": "OpenMP", "": "CUDA", "cuda": "CUDA"}
_OTHER_API = {"CUDA driver version": "CUDA", "SYCL version": "SYCL", "WarpSize": "CUDA or HIP"}
_TEXT_FACTS = {
    "Platform": "platform",
    "Driver version": "driver_version",
    "OpenCL version": "device_version",
}
_COUNT_FACTS = {"GPU clock rate": "clock_mhz", "Total CUs": "compute_units"}
_TYPES = {"Single": "fp32", "Double": "fp64", "Half": "fp16", "Integer": "int32"}
# "name/vendor", but not "w/ Radeon" or a slash inside Mesa's brackets.
_VENDOR = re.compile(r"/(?! )(?![^(]{0,200}\))")
_LINE = re.compile(r"[^\n]+")
_CELL = re.compile(r'[^\s,;|"]+')
_COMMA_CELL = re.compile(r'-?\d++,\d++|[^\s,;|"]+')

Row = tuple[int, list[str]]


def parse(paste: Paste) -> Iterator[Block]:
    if not _MARK.search(paste.text):
        return
    block: Block | None = None
    # clpeak prints "Device:" too. The block is ours once a line of our own follows.
    is_ours = False
    tokens = list(paste.scan(_LABELS))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        label = token.label
        fact = " ".join((label["fact"] or "").split())
        is_next_device = block and "name" in block.device and fact in ("Platform", "Device")
        if block is None or label["version"] or is_next_device or (label["table"] and not is_ours):
            if block and is_ours:
                yield block
            block, is_ours = Block.at(paste, token.at, TOOL), False
        is_ours = is_ours or bool(label["version"] or label["table"]) or fact in _COUNT_FACTS
        if label["version"]:
            block.api = _APIS.get(label["api"] or "", label["api"])
            block.tool_version = label["version"][1:] if label["version"][0] == "v" else None
        elif label["table"]:
            if block.api == OPENCL:
                _table(paste, block, token, following.at if following else len(paste.text))
            yield block
            block, is_ours = None, False
        elif not token.is_open:
            _fact(block, fact, token.value.split("---")[0].strip())
    if block and is_ours:
        yield block


def _fact(block: Block, fact: str, value: str) -> None:
    if fact == "Device":
        block.device.update(zip(("name", "vendor"), _VENDOR.split(value, 1), strict=False))
    elif fact in _TEXT_FACTS:
        block.device[_TEXT_FACTS[fact]] = value
    elif fact in _COUNT_FACTS:
        block.device[_COUNT_FACTS[fact]] = whole(value)
    elif fact in _OTHER_API and block.api == OPENCL:
        block.api = _OTHER_API[fact]


def _table(paste: Paste, block: Block, token: Token, end: int) -> None:
    header = token.label["table"]
    metrics = [_TYPES[word] for word in re.findall("|".join(_TYPES), header)]
    # Four columns for each type, after a column of iterations in all but the first version.
    first = 1 if "iters" in header else 0
    rows, is_closed = _rows(paste, token.label.end(), end, first + 4 * len(metrics))
    if not rows:
        paste.note(token.at, "no row of figures follows this header")
        return
    last = rows[-1][1]
    iterations = whole(last[0]) or 0 if first else 0
    is_whole = is_closed or "inf" in last[first].lower() or iterations >= LAST_ITERATIONS
    if not is_whole:
        paste.note(rows[-1][0], "the table is cut short before its peaks; only its curves are read")
    bandwidths: list[float] = []
    for index, metric in enumerate(metrics):
        column = first + 4 * index
        rates = _column(paste, rows, column + 2, metric)
        if rates and is_whole:
            block.values[metric] = max(rates.values())
        points = [(amount(rows[row][1][column]), rate) for row, rate in rates.items()]
        if curve := [(x, rate) for x, rate in points if x is not None]:
            block.curves[f"roofline_{metric}"] = curve[:MAX_POINTS]
        if rates:
            bandwidths += _column(paste, rows, column + 3, f"the {metric} bandwidth").values()
    # The alternating kernel also writes. It is the one that starts with no arithmetic at all.
    starts_at_zero = not first or whole(rows[0][1][0]) == 0
    if bandwidths and is_whole and starts_at_zero and amount(rows[0][1][first]):
        block.values["mem_read"] = max(bandwidths)


def _rows(paste: Paste, start: int, end: int, width: int) -> tuple[list[Row], bool]:
    """The table's rows, and whether its closing rule follows them."""
    rows: list[Row] = []
    for line in _LINE.finditer(paste.text, start, end):
        text, rule, _ = line[0].partition("-----")
        cells = (_CELL if "." in text else _COMMA_CELL).findall(text)
        if cells and decimal(cells[0]) is None and cells[0] != "inf":
            break
        # A paste that lost its line ends has every row on one line.
        if len(cells) % width and len(cells) < 2 * width:
            paste.note(line.start(), f"this row has {len(cells)} of {width} columns; left out")
        else:
            for at in range(0, len(cells) - width + 1, width):
                rows.append((line.start(), cells[at : at + width]))
        if rule:
            return rows, True
    return rows, False


def _column(paste: Paste, rows: list[Row], column: int, label: str) -> dict[int, float]:
    """The figures by row number. Zero is normal at either end of the table."""
    figures, unreadable = {}, []
    for number, (at, cells) in enumerate(rows):
        if value := amount(cells[column]):
            figures[number] = value
        elif decimal(cells[column]) != 0:
            unreadable.append((at, cells[column]))
    if unreadable:
        at, text = unreadable[0]
        count = f"{len(unreadable)} of {len(rows)} rows"
        paste.note(at, f"{label} is {quoted(text)}, not a positive number; {count} left out")
    return figures
