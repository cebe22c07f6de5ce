"""ProjectPhysX's OpenCL-Benchmark: a box of device facts, then a row for each figure."""

import re
from collections.abc import Iterator

from clbench_aggregator.importers.block import Block, cut_short
from clbench_aggregator.importers.numbers import amount, whole
from clbench_aggregator.importers.paste import Paste, Token

TOOL = "opencl-benchmark"

_MARK = re.compile(r"Device Driver|Device Name\s*+\\?\||OPs/s|Bandwidth\s*+\(")
_LABELS = re.compile(
    r"""(?P<fact>Device\s++(?:Name|Vendor|Driver(?!\s++[Vv]ersion))
        |OpenCL\s++Version|Compute\s++Units|Memory,\s++Cache)
    |(?P<compute>FP(?:64|32|16)|INT(?:64|32|16|8))\s++[Cc]ompute(?:\s*+\([^()]{0,60}\))?
    |(?:Memory|PCIe)\s++Bandwidth\s*+\((?P<memory>[a-z\s]{1,80})\)(?:\s*+\(Gen[^()]{0,12}\))?
    |Device\s++ID|Buffer\s++Limits""",
    re.VERBOSE,
)
_FACTS = {
    "Device Vendor": "vendor",
    "Device Driver": "driver_version",
    "OpenCL Version": "opencl_c_version",
}
_BANDWIDTHS = {
    "coalesced read": "mem_read",
    "coalesced write": "mem_write",
    "misaligned read": "mem_read_strided",
    "misaligned write": "mem_write_strided",
    "send": "host_to_device",
    "receive": "device_to_host",
    "bidirectional": "bidirectional",
}
_FIGURE = re.compile(r"(\S{1,60}?)\s*+([TG])(?:FLOPs|IOPs|B)/s")
_SYSTEM = re.compile(r"\((Windows|Linux|macOS|Android|unknown operating system)\)$")
_UNITS = re.compile(r"(\d+)\s+at\s+(\d+)\s*MHz")

_PEAK = re.compile(r"cores,\s++([\d.,]++)\s++TFLOPs")


def parse(paste: Paste) -> Iterator[Block]:
    if not _MARK.search(paste.text):
        return
    block: Block | None = None
    # Other tools print "Device Name" too. The block is ours once a row of our own follows.
    is_ours = False
    seen: set[str] = set()
    for token in paste.scan(_LABELS):
        row = " ".join((token.label[token.label.lastgroup or 0]).split())
        metric = row.lower() if token.label["compute"] else _BANDWIDTHS.get(row)
        if metric and not (token.label.group().endswith(")") or token.is_open or is_ours):
            metric = metric if _FIGURE.match(token.value) or "not supp" in token.value else None
        if row == "Device Name" or (metric and (not is_ours or row in seen)):
            if block and is_ours:
                yield block
            block, is_ours, seen = Block.at(paste, token.at, TOOL), False, set()
        if block is None or row in seen:
            continue
        seen.add(row)
        if metric:
            is_ours = True
            _figure(paste, block, metric, token)
        elif token.label["fact"] and not block.values:
            is_ours = is_ours or row == "Device Driver" or token.value.startswith(("|", "\\|"))
            if token.is_open and is_ours and not token.value[1:].endswith("|"):
                cut_short(paste, token.at, row)
            else:
                _fact(block, row, token.value.lstrip("\\| \t").split("|")[0].strip("\\ \t"))
    if block and is_ours:
        yield block


def _fact(block: Block, row: str, value: str) -> None:
    if row == "Device Driver" and (system := _SYSTEM.search(value)):
        block.os = None if system[1].startswith("unknown") else system[1]
        value = value[: system.start()].rstrip()
    if row == "Compute Units":
        if units := _UNITS.match(value):
            block.device.update(compute_units=whole(units[1]), clock_mhz=whole(units[2]))
        if peak := _PEAK.search(value):
            block.device["claimed_gflops"] = amount(peak[1], 1000)
    elif row == "Memory, Cache":
        if "RAM" in value:
            block.device["shares_host_memory"] = "VRAM" not in value
    else:
        block.device[_FACTS.get(row, "name")] = value


def _figure(paste: Paste, block: Block, metric: str, token: Token) -> None:
    value = token.value.lstrip("| \t")
    if figure := _FIGURE.match(value):
        block.add(paste, token.at, metric, figure[1], 1000 if figure[2] == "T" else 1)
    elif value.split()[:2] == ["not", "supported"]:
        block.statuses[metric] = "unsupported"
    elif "|" in value:
        paste.note(token.at, f"{metric} has no figure with its unit; left out")
    else:
        cut_short(paste, token.at, metric)
