"""Showing figures, and other people's text, to a reader."""

import math


def printable(text: str) -> str:
    """Replace what a terminal would obey rather than show: escapes, line breaks, reordering."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def format_value(value: float) -> str:
    """At least three significant digits, and never an exponent."""
    if not 0 < abs(value) < 100:
        return f"{value:,.0f}"
    return f"{value:.{2 - math.floor(math.log10(abs(value)))}f}"
