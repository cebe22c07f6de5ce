"""Showing figures, and other people's text, to a reader."""

import math


def printable(text: str) -> str:
    """Replace what a terminal would obey rather than show: escapes, line breaks, reordering."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def format_value(value: float) -> str:
    """At least three significant digits, and never an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}"
