"""The OpenCL device lines of a BOINC client's log. Their peak is computed, not measured."""

import re
from collections.abc import Iterator

from clbench_aggregator.importers.block import Block, cut_short
from clbench_aggregator.importers.paste import Paste

TOOL = "boinc"

_MARK = re.compile(r"river\s++version|GFLOPS\s++peak|No usable GPUs")
_DEVICE = re.compile(
    r"""OpenCL(?::\s++(?P<vendor>[^:\n]{1,100}?)\s(?P<gpu>GPU\s++)?\d{1,3}(?:\ \([a-z\ ]{1,30}\))?
        |\ (?P<cpu>CPU)):\s++
    (?P<name>[^\n]{1,200}?)\s++\(
    (?:OpenCL\s++driver\s++vendor:\s++(?P<driver_vendor>[^\n]{1,100}?),\s++)?
    driver\s++version\s*+""",
    re.VERBOSE,
)
# Each part is optional, because pagers cut these long lines.
_DETAILS = re.compile(
    r"""(?P<driver>.{0,300}?),\ device\ ?(?:version
        \ (?P<version>.{0,200}?)(?:,\ [\d.,]{1,20}\ ?[MG]B,|\)\ ?$)
        (?:.{0,100}?,\ (?P<peak>\S{1,40})\ GFLOPS)?)?""",
    re.VERBOSE,
)
_SYSTEM = re.compile(r"\] OS: (Linux|Microsoft Windows|Mac OS X|Android|FreeBSD)")
_NATIVE = re.compile(r"(?:NVIDIA|ATI) GPU[^\n]{1,200}?\b(CUDA|CAL) version")
_NONE = re.compile("No usable GPUs found")


def parse(paste: Paste) -> Iterator[Block]:
    text = paste.text
    if not _MARK.search(text):
        return
    systems = set(_SYSTEM.findall(text))
    lines = list(paste.scan(_DEVICE))
    for token in lines:
        found = token.label
        block = Block.at(paste, token.at, TOOL, os=min(systems) if len(systems) == 1 else None)
        block.device.update(
            name=found["name"],
            vendor=found["vendor"] or found["driver_vendor"],
            type="cpu" if found["cpu"] else "gpu" if found["gpu"] else None,
        )
        if details := _DETAILS.match(" ".join(token.value.split())):
            block.device.update(driver_version=details["driver"], device_version=details["version"])
            if peak := details["peak"]:
                block.device["claimed_gflops"] = block.read(paste, token.at, "the peak", peak)
        if not (details and details["version"] and token.value.count(")")) or (
            token.is_open and not token.value.endswith(")")
        ):
            cut_short(paste, token.at, "the details after the device's name")
        yield block
    # Where a device has an OpenCL line, its CUDA or CAL line only repeats it.
    if not lines:
        for native in _NATIVE.finditer(text):
            yield Block.at(paste, native.start(), TOOL, api=native[1])
        if none := _NONE.search(text):
            yield Block.at(paste, none.start(), TOOL, empty_because="BOINC found no device")
