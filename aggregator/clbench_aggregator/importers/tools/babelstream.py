"""BabelStream, once GPU-STREAM: its table and its --csv, in any unit it can print."""

import re
from collections.abc import Iterator

from clbench_aggregator.importers.block import OPENCL, Block, cut_short
from clbench_aggregator.importers.numbers import first_word
from clbench_aggregator.importers.paste import Paste, Token

TOOL = "babelstream"

_MARK = re.compile(r"BabelStream|GPU-STREAM|Using OpenCL device|Min \(sec\)|n_elements")
_LABELS = re.compile(
    r"""(?P<banner>BabelStream|GPU-STREAM)\s++Version:
    |(?P<fact>Implementation|Driver):
    |Using\s++(?P<api>\w{1,20})\s++device:?
    |(?P<invalid>Validation\s++failed|FAILED\s++validation)
    |Function[\s|]++(?P<unit>[MGT]i?)B(?:ytes)?/s(?:ec)?[\s|]++Min\s++\(sec\)
    |sizeof[",;\s]++(?:max_)?(?P<csv_unit>(?i:[MGT]i?))(?:B|bytes)_per_sec
    |Runtime\ \(seconds\):\s*+\S++\s++Bandwidth\ \((?P<triad_unit>Gi?)B/s\):
    |\b(?P<kernel>Copy|Mul|Add|Triad|Dot|Nstream)(?=["|,;\s])
    |Reduction\s++kernel|Precision:|Running\s|Array\s++size|function(?=[",;\s]++num_times)""",
    re.VERBOSE,
)
_TO_GB = {"m": 1e-3, "g": 1, "t": 1e3, "mi": 2**20 / 1e9, "gi": 2**30 / 1e9, "ti": 2**40 / 1e9}
_CELLS = re.compile(r'[^\s|"]+')
# A figure that fills its column runs into the next.
_JOINED = re.compile(r"(\d+[.,]\d{3})\d+[.,]\d{5}")


def parse(paste: Paste) -> Iterator[Block]:
    if not _MARK.search(paste.text):
        return
    block: Block | None = None
    # What the current block has had; the same again starts the next one.
    seen: set[str] = set()
    to_gb, is_csv = 0.0, False
    for token in paste.scan(_LABELS):
        label = token.label
        unit = label["unit"] or label["csv_unit"] or label["triad_unit"]
        stage = "table" if unit else "device" if label["api"] else label["banner"]
        if label["fact"] == "Implementation":
            stage = "implementation"
        if label["banner"] or (stage and (block is None or seen & {stage, "table"})):
            if block and _is_ours(block, seen):
                yield block
            block, seen = Block.at(paste, token.at, TOOL), set()
        if block is None:
            continue
        seen.add(stage)
        if unit:
            to_gb, is_csv = _TO_GB[unit.lower()], bool(label["csv_unit"])
            if label["triad_unit"]:
                block.add(paste, token.at, "stream_triad", first_word(token.value), to_gb)
        elif label["invalid"]:
            block.failed_validation = True
        elif "table" not in seen:
            _header(paste, block, token)
        elif label["kernel"] not in (None, "Nstream", *seen):
            seen.add(label["kernel"])
            _row(paste, block, token, to_gb, is_csv=is_csv)
    if block and _is_ours(block, seen):
        yield block


def _is_ours(block: Block, seen: set[str]) -> bool:
    """Many programs say "Using OpenCL device"."""
    return bool(seen & {"BabelStream", "GPU-STREAM", "table"}) or "driver_version" in block.device


def _header(paste: Paste, block: Block, token: Token) -> None:
    label = token.label
    if label["banner"]:
        block.tool_version = first_word(token.value)[:20] or None
    elif label["fact"] == "Implementation":
        block.api = first_word(token.value)[:20] or OPENCL
    elif token.is_open and (label["fact"] or label["api"]):
        cut_short(paste, token.at, "the device's description")
    elif label["fact"] and "name" in block.device:
        block.device.setdefault("driver_version", token.value)
    elif label["api"]:
        block.device["name"] = token.value
        # Early CUDA builds say "Using OpenCL device" too, so the Implementation line wins.
        if block.api == OPENCL:
            block.api = label["api"]


def _row(paste: Paste, block: Block, token: Token, to_gb: float, *, is_csv: bool) -> None:
    metric = f"stream_{token.label['kernel'].lower()}"
    cells = _csv_cells(token.value) if is_csv else _CELLS.findall(token.value)
    if cells and (joined := _JOINED.fullmatch(cells[0])):
        cells = [joined[1], *cells]
    # Times follow the figure, so a row that ends with it may have lost digits.
    if len(cells) < 2:
        cut_short(paste, token.at, metric)
    else:
        block.add(paste, token.at, metric, cells[0], to_gb)


def _csv_cells(row: str) -> list[str]:
    """The cells from the bandwidth on, after num_times, n_elements and sizeof."""
    delimiter = ";" if ";" in row else "," if row.lstrip('" ').startswith(",") else None
    cells = [cell.strip('" ') for cell in row.strip('",; ').split(delimiter)][3:]
    # Unquoted decimal commas split each of the figure and its three times in two.
    if delimiter == "," and len(cells) > 4 and cells[0].isdigit() and cells[1] != "0":
        return [f"{cells[0]}.{cells[1]}", *cells[2:]]
    return cells
