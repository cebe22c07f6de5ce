"""Where text goes: results to stdout, everything else to stderr, readable on any terminal."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from clbench_schemas.text import printable

# Text is laid out for this width when piped, and never wider than is easy to read.
PIPED_COLUMNS = 80
MAX_COLUMNS = 100


def columns(stream: TextIO) -> int:
    if not stream.isatty():
        return PIPED_COLUMNS
    return max(40, min(MAX_COLUMNS, shutil.get_terminal_size().columns))


def is_unicode(stream: TextIO) -> bool:
    return (stream.encoding or "").lower().startswith("utf")


def fit(text: str, stream: TextIO) -> str:
    """Inert, and in characters that the stream can carry."""
    text = printable(text)
    return text if is_unicode(stream) else text.replace("µ", "u")


@contextmanager
def unless_closed(stream: TextIO) -> Iterator[None]:
    """A reader that has had enough, as `| head` does, must not stop a run or its upload."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str = "", *, first: str = "", stream: TextIO | None = None) -> None:
    """A wrapped paragraph, hanging after `first`. Addresses and paths stay whole."""
    stream = stream or sys.stdout
    lines = textwrap.wrap(
        fit(text, stream),
        columns(stream),
        initial_indent=fit(first, stream),
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )
    with unless_closed(stream):
        print("\n".join(lines) or fit(first, stream).rstrip(), file=stream)


def tell(text: str, *, first: str = "") -> None:
    say(text, first=first, stream=sys.stderr)
