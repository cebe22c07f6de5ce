"""clpeak's tests, shared by all its forms, and its text output in versions 1 and 2."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from clbench_aggregator.importers.block import OPENCL, Block, cut_short
from clbench_aggregator.importers.numbers import first_word, whole
from clbench_aggregator.importers.paste import Paste, Token
from clbench_schemas.report import Status

TOOL = "clpeak"
TRANSFER = "transfer_bandwidth"
LATENCY = "kernel_launch_latency"

# Name in files: title in text, our metric, and the widest row. The best row is the figure.
VECTOR_TESTS = {
    "global_memory_bandwidth": ("global memory bandwidth", "mem_read", "float16"),
    "local_memory_bandwidth": ("local memory bandwidth", "local_read", "float8"),
    "image_memory_bandwidth": ("image memory bandwidth", "image_read", "float4"),
    "single_precision_compute": ("single-precision compute", "fp32", "float16"),
    "half_precision_compute": ("half-precision compute", "fp16", "half16"),
    "double_precision_compute": ("double-precision compute", "fp64", "double16"),
    "mixed_precision_compute": ("mixed-precision compute fp16xfp16+fp32", "fp16_fp32", "mp16"),
    "integer_compute": ("integer compute", "int32", "int16"),
    "integer_compute_fast": ("integer compute fast 24bit", "int24", "int16"),
    "integer_compute_char": ("integer char (8bit) compute", "int8", "char16"),
    "integer_compute_short": ("integer short (16bit) compute", "int16", "short16"),
}
# Mapping a buffer often copies nothing, so those rows are not read.
OTHER_ROWS = {
    (TRANSFER, "enqueuewritebuffer"): "host_to_device",
    (TRANSFER, "enqueuewritebuffer_nonblocking"): "host_to_device",
    (TRANSFER, "enqueuereadbuffer"): "device_to_host",
    (TRANSFER, "enqueuereadbuffer_nonblocking"): "device_to_host",
    (LATENCY, "dispatch"): "launch_latency",
    (LATENCY, "roundtrip"): "launch_roundtrip",
}
_STATUSES: dict[str, Status] = {"unsupported": "unsupported", "error": "error"}


def metric_of(test: str, row: str) -> str | None:
    return VECTOR_TESTS[test][1] if test in VECTOR_TESTS else OTHER_ROWS.get((test, row))


@dataclass
class Run:
    """One device's rows, gathered into a block."""

    paste: Paste
    block: Block
    rows: dict[str, set[str]] = field(default_factory=dict)
    last_test: str = ""
    last_row_at: int = 0

    def has(self, test: str, row: str) -> bool:
        return row in self.rows.get(test, ())

    def add(
        self, at: int, test: str, row: str, text: str, unit: str = "", status: str = ""
    ) -> None:
        self.rows.setdefault(test, set()).add(row)
        self.last_test, self.last_row_at = test, at
        if (metric := metric_of(test, row)) is None:
            return
        if status not in ("", "ok"):
            if status in _STATUSES:
                self.block.statuses.setdefault(metric, _STATUSES[status])
            return
        scale = 1000 if unit.lower().startswith("t") else 1
        if value := self.block.read(self.paste, at, f"{metric} ({row})", text, scale):
            self.block.values[metric] = max(value, self.block.values.get(metric, 0))

    def fact(self, label: str, value: str) -> None:
        key = {"compute units": "compute_units", "clock frequency": "clock_mhz"}.get(label.lower())
        if key:
            self.block.device.setdefault(key, whole(value))

    def finish(self, *, is_cut: bool = False) -> Block:
        """A test that ends before its widest row may be missing its best one."""
        if self.last_test in VECTOR_TESTS and self.block.api == OPENCL:
            _, metric, widest = VECTOR_TESTS[self.last_test]
            at = self.last_row_at
            if metric in self.block.values and not self.has(self.last_test, widest):
                if is_cut or any(self.has(t, v[2]) for t, v in VECTOR_TESTS.items()):
                    cut_short(self.paste, at, metric)
                    del self.block.values[metric]
                else:
                    # No test here is whole: someone kept only the rows they cared about.
                    self.paste.note(at, f"{metric} is the best of only some vector widths")
        elif self.last_test == TRANSFER and not self.has(TRANSFER, "enqueuemapbuffer"):
            self.paste.note(
                self.last_row_at, "the transfers end early; a faster row may be missing"
            )
        return self.block


_TITLES = {title: test for test, (title, _, _) in VECTOR_TESTS.items()} | {
    "transfer bandwidth": TRANSFER,
    "kernel launch latency": LATENCY,
}
_ANY_TITLE = "|".join(re.escape(title).replace(r"\ ", r"\s++") for title in _TITLES)
_MARK = re.compile(
    r"\((?:GBPS|[GT]FLOPS|GI?OPS)\)|Clock frequency\s*+:|launch latency|Driver version\s++:"
    r"|no platforms found|clGetPlatformIDs \(-1001"
)
_LABELS = re.compile(
    rf"""(?=[\w=(\[])(?<![\w-])(?:
    (?P<row>(?:float|half|double|int|char|short|mp)(?:2|4|8|16)?
        |enqueue\w{{1,30}}+(?:\s++non-blocking|\([a-z\s]{{1,30}}\))?
        |memcpy[\s_a-z]{{1,30}}?ptr|dispatch|roundtrip)\s*+:
    |(?:(?P<title>{_ANY_TITLE})\s*+)?\((?P<unit>GBPS|[GT]FLOPS|[GT]I?OPS|US|NS)\)
    |(?P<latency>Kernel\s++launch\s++latency)\s*+:
    |(?-i:(?P<header>Backend|Platform|
        (?:(?<!NVIDIA\ )(?<!:\ )(?P<api>CUDA|Metal|Vulkan|ROCm|oneAPI)\ )?(?<!and\ )Device)
        (?P<index>\ \d{{1,3}})?:)
    |===\ (?P<backend>\w{{1,20}})\ backend\ ===
    |(?P<fact>Driver\s++version|Compute\s++units|Clock\s++frequency)\s*+:
    |No\ (?P<lacks>half|double)\ precision\ support
    |\[(?P<status>unsupported|error)\]
    |(?P<foreign>GPU\ clock\ rate:|Total\ CUs:)
    |(?P<none>no\ platforms\ found|clGetPlatformIDs\ \(-1001)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_SYSTEM = re.compile(r"\((Linux|Win32|Win64|Macintosh|Android|FreeBSD|iOS|Unknown)(?: \w+)?\)$")
_TAG = re.compile(r"\[(\w+)\]")
# The text form always prints two decimals.
_CUT_NUMBER = re.compile(r"\d*(?:[.,]\d?)?")


def parse(paste: Paste) -> Iterator[Block]:
    if _MARK.search(paste.text):
        reader = _TextReader(paste)
        for token in paste.scan(_LABELS):
            reader.take(token)
            reader.last_label_end = token.label.end()
        reader.close()
        yield from reader.blocks


@dataclass
class _TextReader:
    paste: Paste
    blocks: list[Block] = field(default_factory=list)
    backend: str | None = None
    platform: str | None = None
    run: Run | None = None
    test: str = ""
    unit: str = ""
    last_label_end: int = 0

    def take(self, token: Token) -> None:
        label = token.label
        if label["row"]:
            self._row(token, "_".join(label["row"].lower().split("(")[0].replace("-", "").split()))
        elif label["unit"]:
            self._begin_test(token, _TITLES.get(" ".join((label["title"] or "").lower().split())))
            self.unit = label["unit"]
        elif label["latency"]:
            self._begin_test(token, LATENCY)
            self._row(token, "dispatch")
        elif label["header"] or label["backend"]:
            self._header(token)
        elif label["foreign"]:
            # That "Device:" line was mixbench's.
            if self.run and not self.run.rows:
                self.run = self.platform = None
        elif label["none"]:
            self.blocks.append(
                Block.at(self.paste, token.at, TOOL, empty_because="clpeak found no device")
            )
        elif self.run and label["fact"] and not self.run.rows:
            self._fact(self.run, " ".join(label["fact"].lower().split()), token)
        elif self.run and label["lacks"]:
            metric = "fp16" if label["lacks"].lower() == "half" else "fp64"
            self.run.block.statuses.setdefault(metric, "unsupported")
        elif self.run and label["status"] and not self.run.rows.get(self.test):
            self.run.add(token.at, self.test, "", "", status=label["status"].lower())

    def close(self) -> None:
        # A bare "Device:" line could be anyone's.
        if self.run and (self.run.rows or "compute_units" in self.run.block.device):
            self.blocks.append(self.run.finish())
        self.run, self.test = None, ""

    def _header(self, token: Token) -> None:
        label = token.label
        between = self.paste.text[self.last_label_end : token.at].partition("\n")[2]
        # After other text, a device without a platform line is from another paste.
        if not label["index"] and between.strip():
            self.platform = None
        self.close()
        if label["backend"] or label["header"] == "Backend":
            self.backend, self.platform = label["backend"] or first_word(token.value), None
        elif label["header"] == "Platform":
            self.platform = token.value
            # Only version 2 numbers its platforms, and only OpenCL's come without a number.
            if not label["index"] and self.backend != OPENCL:
                self.backend = None
        else:
            self._begin_run(token.at, token.value, label["api"], is_numbered=bool(label["index"]))

    def _begin_run(self, at: int, name: str, api: str | None, *, is_numbered: bool) -> Run:
        is_2 = self.backend or api or is_numbered
        block = Block.at(self.paste, at, TOOL, tool_version="2.x" if is_2 else "1.x")
        # Version 2 prints a platform for OpenCL and none for its other APIs.
        unstated = "an API that it does not name" if is_numbered and not self.platform else OPENCL
        block.api = api or self.backend or unstated
        block.device.update(name=name, platform=self.platform)
        self.run = Run(self.paste, block)
        return self.run

    def _fact(self, run: Run, label: str, token: Token) -> None:
        value = token.value
        if token.is_open and not value.endswith(("MHz", ")")):
            cut_short(self.paste, token.at, f"the {label}")
        elif label == "driver version":
            if system := _SYSTEM.search(value):
                run.block.os = None if system[1] == "Unknown" else system[1]
                value = value[: system.start()].rstrip()
            run.block.device.setdefault("driver_version", value)
        else:
            run.fact(label, value)
            if label == "clock frequency" and run.block.api.startswith("an API"):
                run.block.api = OPENCL

    def _begin_test(self, token: Token, test: str | None) -> None:
        # The same test again belongs to another run, whose device the paste left out.
        if test and self.run and test in self.run.rows:
            self.close()
        if test:
            run = self.run or self._begin_run(token.at, "", None, is_numbered=False)
            run.rows[test] = set()
            run.last_test = test
        self.test, self.unit = test or "", ""

    def _row(self, token: Token, row: str) -> None:
        run, text = self.run, first_word(token.value)
        if run is None or not self.test or run.has(self.test, row):
            return
        if self.test in VECTOR_TESTS and not VECTOR_TESTS[self.test][2].startswith(
            row.rstrip("12468")
        ):
            return
        rest = self.paste.text[token.label.end() : token.label.end() + 64]
        is_last = token.label.end() + len(rest) >= self.paste.end and rest.strip() == text
        if is_last and _CUT_NUMBER.fullmatch(text) and metric_of(self.test, row):
            cut_short(self.paste, token.at, f"the row {row}")
            return
        tag = None if text else _TAG.match(rest.lstrip())
        run.add(token.at, self.test, row, text, self.unit, tag[1] if tag else "")
