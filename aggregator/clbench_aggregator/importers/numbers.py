"""Numbers as tools print them in any locale."""

import re

# The range a report can hold.
SMALLEST, LARGEST = 1e-12, 1e24

_PLAIN = re.compile(r"[-+]?\d{1,30}(?:[.,]\d{0,30})?(?:[eE][-+]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"\d{1,3}([.,' ])\d{3}(?:\1\d{3}){0,8}(?:(?!\1)([.,])\d{1,30})?", re.ASCII)
_WHOLE = re.compile(r"(0x[0-9a-f]{1,15}|\d{1,18})(?![\d.,-]?\d)", re.ASCII | re.IGNORECASE)


def decimal(text: str) -> float | None:
    """A lone point or comma is the decimal mark; with several marks, the others group digits."""
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return None


def amount(text: str, scale: float = 1) -> float | None:
    """A positive, finite figure times `scale`, or None."""
    # People set the figure they are proud of in bold.
    if (value := decimal(text.strip("*"))) is None:
        return None
    if scale != 1:
        # Without the rounding, 9.512 TFLOP/s would become 9512.000000000002 GFLOP/s.
        value = float(f"{value * scale:.13g}")
    return value if SMALLEST <= value <= LARGEST else None


def whole(text: str) -> int | None:
    """The count that text begins with: "1802MHz" and "0x10de", but not the range "3600-4400"."""
    found = _WHOLE.match(text)
    return int(found[1], 16 if "x" in found[1].lower() else 10) if found else None


def first_word(text: str) -> str:
    return text.split(maxsplit=1)[0] if text else ""
