"""How names and figures are written on the pages."""

import math
import re
from collections.abc import Callable
from typing import Any

from clbench_schemas.text import format_value

UNKNOWN = "\N{EN DASH}"

STATUSES = {
    "unsupported": "not supported",
    "wrong_result": "wrong result",
    "build_failed": "did not build",
    "timeout": "hung",
    "crashed": "crashed",
    "error": "driver error",
}

_ACRONYM = re.compile(r"\b(?:(?:fp|bf|int)\d+|fft|sgemm|stream)\b")
_IN_BYTES = re.compile(r"(?:mem|cache|cacheline|alloc|constant_buffer|parameter)_size$")
_SWITCHES = ("_support", "_available", "endian_little")
_SYSTEMS = {"macos": "macOS", "freebsd": "FreeBSD"}
# Vendors whose bars have a colour of their own in the style sheet.
_COLOURED = ("nvidia", "amd", "intel", "apple", "arm", "qualcomm")


def label(name: str) -> str:
    """A metric's or a group's name for a heading: `mem_read` is "Memory read"."""
    text = re.sub(r"^mem_", "memory_", name).replace("_", " ")
    text = _ACRONYM.sub(lambda found: found[0].upper(), text).replace("FP16 FP32", "FP16/32")
    return text[:1].upper() + text[1:]


def figure(value: float | None) -> str:
    return UNKNOWN if value is None else format_value(value)


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' if noun and number != 1 else ''}".rstrip()


def change(share: float) -> str:
    return f"{share:+,.1%}".replace("-", "\N{MINUS SIGN}")


def size(size_bytes: float) -> str:
    for shift, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size_bytes >= 1 << shift:
            return f"{round(size_bytes / (1 << shift), 1):g} {unit}"
    return f"{size_bytes:g} B"


def day(moment: str | None) -> str:
    return moment[:10] if moment else UNKNOWN


def system(os: str | None) -> str:
    return _SYSTEMS.get(os, os.capitalize()) if os else UNKNOWN


def colour(vendor: str | None) -> str:
    name = (vendor or "").lower()
    return name if name in _COLOURED else "other"


def along(value: float, end: float) -> str:
    """A place on a bar that ends at `end`."""
    return f"{min(value / end, 1):.2%}"


def around(ratio: float, reach: float) -> str:
    """A place on a logarithmic scale from 1/`reach` to `reach`, which has 1 in its middle."""
    return f"{0.5 + max(min(math.log(ratio, reach), 1), -1) / 2:.2%}"


def times(ratio: float) -> str:
    """A ratio of speeds: in percent while it is small, then as a factor."""
    is_near = 0.5 < ratio < 2
    return change(ratio - 1) if is_near else f"\N{MULTIPLICATION SIGN}{format_value(ratio)}"


def fact(value: Any, name: str) -> str:
    """One of a device's limits or settings."""
    if value is None:
        return UNKNOWN
    if isinstance(value, bool) or (name.endswith(_SWITCHES) and value in (0, 1)):
        return "yes" if value else "no"
    if isinstance(value, int):
        return size(value) if _IN_BYTES.search(name) else f"{value:,}"
    return str(value)


FILTERS: dict[str, Callable[..., Any]] = {
    # Jinja has a `count` of its own.
    "counted": count,
    **{f.__name__: f for f in (label, figure, change, size, day, system, colour)},
    **{f.__name__: f for f in (along, around, times, fact)},
}
