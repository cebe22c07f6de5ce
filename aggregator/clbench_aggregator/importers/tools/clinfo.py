"""clinfo's capabilities: its usual text, --raw, --json, and the layout of AMD's own clinfo.

Every form is first turned into OpenCL queries and their answers.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, repeat

from clbench_aggregator.importers.block import Block, cut_short
from clbench_aggregator.importers.documents import members, objects
from clbench_aggregator.importers.numbers import whole
from clbench_aggregator.importers.paste import Paste, Token
from clbench_schemas.report import MAX_ENTRIES, MAX_TEXT

TOOL = "clinfo"

# Queries in lower case without CL_DEVICE_, with their labels. AMD's labels end in a colon.
_STRINGS = {
    "name": ("Device Name", "Name:"),
    "vendor": ("Device Vendor", "Vendor:"),
    "version": ("Device Version", "Version:"),
    "driver_version": ("Driver Version", "Driver version:"),
    "opencl_c_version": ("Device OpenCL C Version", "Device OpenCL C version:"),
    "profile": ("Device Profile", "Profile:"),
    "board_name_amd": ("Device Board Name (AMD)", "Board name:"),
}
_COUNTS = {
    "vendor_id": ("Device Vendor ID", "Vendor ID:"),
    "id_intel": ("Device ID (Intel)",),
    "pcie_id_amd": ("Device PCI-e ID (AMD)",),
    "max_compute_units": ("Max compute units",),
    "max_clock_frequency": ("Max clock frequency",),
}
_LIMITS = {
    "address_bits": ("Address bits",),
    "error_correction_support": ("Error Correction support", "Error correction support"),
    "global_mem_size": ("Global memory size",),
    "global_mem_cache_size": ("Global Memory cache size", "Cache size:"),
    "global_mem_cacheline_size": (
        "Global Memory cache line size",
        "Global Memory cache line",
        "Cache line size:",
    ),
    "image_support": ("Image support",),
    "image2d_max_width": ("Max image 2D width",),
    "image2d_max_height": ("Max image 2D height",),
    "local_mem_size": ("Local memory size",),
    "max_constant_args": ("Max number of constant args",),
    "max_constant_buffer_size": ("Max constant buffer size", "Constant buffer size:"),
    "max_mem_alloc_size": ("Max memory allocation",),
    "max_num_sub_groups": ("Max sub-groups per work group",),
    "max_parameter_size": ("Max size of kernel argument",),
    "max_work_group_size": ("Max work group size",),
    "profiling_timer_resolution": ("Profiling timer resolution",),
    "warp_size_nv": ("Warp size (NV)",),
    "wavefront_width_amd": ("Wavefront width (AMD)",),
}
_TYPES = ("char", "short", "int", "long", "half", "float", "double")
_OTHERS = {
    "type": ("Device Type",),
    "extensions": ("Device Extensions", "Extensions:"),
    "host_unified_memory": ("Unified memory for Host and Device",),
    "compute_capability": ("Compute Capability (NV)",),
    "image2d_size": ("Max 2D image size",),
    "vector_sizes": ("Preferred / native vector sizes",),
    **{f"native_vector_width_{name}": (f"Native vector width {name}",) for name in _TYPES},
    "#platforms": ("Number of platforms", "#PLATFORMS"),
    "platform_name": ("Platform Name",),
    "platform_version": ("Platform Version",),
    # Labels that are not read, but end the value before them when line ends are lost.
    "": (
        *("Platform Vendor", "Platform Profile", "Platform Extensions", "Number of devices"),
        *("Device Extensions with Version", "Device Topology", "Device UUID", "Device Available"),
        *("Device Numeric Version", "Device OpenCL C Numeric", "Device OpenCL C all", "#DEVICES"),
        *("Latest conformance", "Latest comfornace", "Device PCI bus", "NULL platform"),
        *("Max work group size (AMD)", "Local memory size per CU", "Device Partition"),
    ),
}
_QUERIES = {
    label: query
    for query, labels in (_STRINGS | _COUNTS | _LIMITS | _OTHERS).items()
    for label in labels
}
_FIELDS = {
    "version": "device_version",
    "board_name_amd": "board_name",
    "id_intel": "product_id",
    "pcie_id_amd": "product_id",
    "max_compute_units": "compute_units",
    "max_clock_frequency": "clock_mhz",
}
# Other tools print a device's name and driver; with one of these as well, it is clinfo.
_SIGNS = ("version", "type", "max_compute_units")

_MARK = re.compile(r"Number of platforms|#PLATFORMS|CL_DEVICE_|Device Version|Max compute units")
_LABELS = re.compile(
    "(?:"
    + "|".join(re.escape(label) for label in sorted(_QUERIES, key=len, reverse=True))
    + r"|CL_(?:DEVICE|DRIVER|PLATFORM)_(?!TYPE_)\w{1,80}+(?!:)):?(?=\s|$)"
)
_LIST = re.compile(r"-- Device #\d")
_RAW_PREFIX = re.compile(r"\[[^\[\]/]{0,20}/[\d*]{1,3}\]$")
_VECTOR_ROW = re.compile(r"\s*+([a-z]+)\s++\d++\s*+/\s*+(\d++)(?:\s*+\([^()]{0,40}\))?")
_EXTENSION = re.compile(r"\bcl(?:es)?_\w+", re.ASCII)
_YES_NO = {"yes": 1, "true": 1, "cl_true": 1, "no": 0, "false": 0, "cl_false": 0}
_NO_DEVICE = "clinfo lists no device"


def parse(paste: Paste) -> Iterator[Block]:
    if '"platforms"' in paste.text:
        yield from _json(paste)
    if _MARK.search(paste.text):
        yield from _TextReader(paste).read()
    elif listed := _LIST.search(paste.text):
        reason = "clinfo -l gives only names; run it without -l"
        yield Block.at(paste, listed.start(), TOOL, empty_because=reason)


def _query(name: str) -> str:
    return name.removeprefix("CL_").removeprefix("DEVICE_").lower()


def _json(paste: Paste) -> Iterator[Block]:
    for start, document in objects(paste, '"platforms"'):
        platforms = chain(members(document.get("platforms")), repeat({}))
        blocks = [
            _block(paste, start, {_query(k): str(v) for k, v in (platform | device).items()})
            for devices, platform in zip(members(document.get("devices")), platforms, strict=False)
            for device in members(devices.get("online"))
        ]
        if blocks or document.get("platforms") == [] or "icd_loader" in document:
            yield from blocks or [Block.at(paste, start, TOOL, empty_because=_NO_DEVICE)]


@dataclass
class _TextReader:
    paste: Paste
    blocks: list[Block] = field(default_factory=list)
    # The platforms are listed once with their versions, then again each above its devices.
    names: list[str] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    answers: dict[str, str] | None = None
    start: int = 0
    is_amd_layout: bool = False

    def read(self) -> list[Block]:
        heading_at = None
        for token in self.paste.scan(_LABELS):
            label = token.label[0]
            query = _QUERIES.get(label, _QUERIES.get(label.removesuffix(":"), _query(label)))
            value = _RAW_PREFIX.sub("", token.value).rstrip()
            if query == "#platforms":
                self._close()
                self.names, self.versions, heading_at = [], [], token.at
            elif query == "platform_name":
                self._close()
                self.names.append(value)
            elif query == "platform_version":
                self.versions.append(value)
            else:
                self._answer(token, query, value)
        self._close()
        if heading_at is not None and not self.blocks:
            return [Block.at(self.paste, heading_at, TOOL, empty_because=_NO_DEVICE)]
        return self.blocks

    def _answer(self, token: Token, query: str, value: str) -> None:
        label = token.label[0]
        begins_amd = label == "Device Type:" and value.startswith("CL_DEVICE_TYPE")
        if begins_amd or label in ("Device Name", "CL_DEVICE_NAME"):
            self._close()
            self.answers, self.start, self.is_amd_layout = self._platform(), token.at, begins_amd
        if self.answers is None or not query or label.endswith(":") != self.is_amd_layout:
            return
        if query == "vector_sizes":
            position = token.label.end()
            while row := _VECTOR_ROW.match(self.paste.text, position):
                self.answers.setdefault(f"native_vector_width_{row[1]}", row[2])
                position = row.end()
        elif token.is_open and query in _STRINGS | _COUNTS | _LIMITS and value[-1:] not in "z)":
            if any(sign in self.answers for sign in _SIGNS):
                cut_short(self.paste, token.at, label.removesuffix(":"))
        # clinfo prints a failed query as <where: what : error -30>.
        elif not value.startswith("<"):
            self.answers.setdefault(query, value)

    def _platform(self) -> dict[str, str]:
        if not self.names:
            return {}
        platform = {"platform_name": self.names[-1]}
        index = max(0, len(self.names) - len(self.versions) - 1)
        if index < len(self.versions) and self.names[index] == self.names[-1]:
            platform["platform_version"] = self.versions[index]
        return platform

    def _close(self) -> None:
        if self.answers and any(sign in self.answers for sign in _SIGNS):
            self.blocks.append(_block(self.paste, self.start, self.answers))
        self.answers = None


def _count(text: str) -> int | None:
    # AMD's layout writes the vendor as 10deh.
    if hexadecimal := re.match(r"([0-9a-f]{1,8})h\b", text):
        return int(hexadecimal[1], 16)
    return _YES_NO.get(text.partition(" ")[0].lower(), whole(text))


def _block(paste: Paste, at: int, given: Mapping[str, str]) -> Block:
    answers = dict(given)
    if size := re.match(r"(\d+)x(\d+)", answers.get("image2d_size", "")):
        answers.update(image2d_max_width=size[1], image2d_max_height=size[2])
    if "compute_capability_major_nv" in answers:
        parts = (answers.get(f"compute_capability_{part}_nv") for part in ("major", "minor"))
        answers["compute_capability"] = "{}.{}".format(*parts)

    def counts(queries: Mapping[str, str]) -> dict[str, int]:
        found = {key: _count(answers[query]) for query, key in queries.items() if query in answers}
        return {key: count for key, count in found.items() if count is not None}

    block = Block.at(paste, at, TOOL)
    kind = re.search("GPU|CPU|ACCELERATOR|CUSTOM", answers.get("type", "").upper())
    capability = re.match(r"\d+\.\d+", answers.get("compute_capability", ""))
    unified = _count(answers.get("host_unified_memory", ""))
    extensions = dict.fromkeys(_EXTENSION.findall(answers.get("extensions", "")))
    block.device = {
        **{_FIELDS.get(query, query): answers.get(query) for query in _STRINGS},
        **counts({query: _FIELDS.get(query, query) for query in _COUNTS}),
        "platform": answers.get("platform_name"),
        "platform_version": answers.get("platform_version"),
        "type": kind and kind[0].lower().replace("custom", "other"),
        "compute_capability": capability and capability[0],
        "shares_host_memory": None if unified is None else bool(unified),
        "extensions": [name[:MAX_TEXT] for name in extensions][:MAX_ENTRIES] or None,
        "limits": counts({query: query for query in _LIMITS}) or None,
        "vector_widths": counts({f"native_vector_width_{name}": name for name in _TYPES}) or None,
    }
    return block
