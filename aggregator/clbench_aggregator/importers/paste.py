"""Text as people paste it: cleaned once, then scanned for labels wherever they stand."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

# Longer than the padding inside any real device name; shortening the rest keeps patterns linear.
_PADDING = " " * 24

# Each keeps the line breaks an editor shows, so messages can name the line.
_CLEANING = [
    (re.compile(r"\x1b(?:\[[0-9;?]{0,32}[A-Za-z]|\(B)"), ""),
    (re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff]"), ""),
    (re.compile(r"\r\r?\n|\r"), "\n"),
    (re.compile("[\xa0\u2002-\u200a\u202f\u3000]"), " "),
    (re.compile("&nbsp;"), " "),
    (re.compile(r"</?(?:br|pre|code) ?/?>"), " "),
    (re.compile(r"\n(?: {0,8}(?:>|&gt;))++"), "\n"),
    # An opening backtick, and the time that a CI log puts before each line.
    (re.compile(r"\n(?:`(?!`)|\d{4}-\d\d-\d\dT[\d:.]{8,18}Z )"), "\n"),
    (re.compile(_PADDING + " +"), _PADDING),
]
_FENCE = re.compile(r"(?=```|~~~)(?<![`~])|(?=\[/?code\])")


class Note(NamedTuple):
    line: int | None
    message: str


class Token(NamedTuple):
    label: re.Match[str]
    # What follows the label, up to the next label or the end of the line.
    value: str
    # Nothing follows, not even a line end, so the value may have been cut.
    is_open: bool

    @property
    def at(self) -> int:
        return self.label.start()


@dataclass
class Paste:
    text: str
    first_line: int = 1
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    @cached_property
    def end(self) -> int:
        """Where the last visible character ends."""
        return len(self.text.rstrip())

    def line_at(self, offset: int) -> int:
        return self.first_line + bisect_left(self._line_ends, offset)

    def note(self, offset: int, message: str) -> None:
        self.notes.append(Note(self.line_at(offset), message))

    def rewritten(self, text: str) -> "Paste":
        """The same lines in other words, sharing the notes."""
        return Paste(text, self.first_line, self.notes)

    def scan(self, labels: re.Pattern[str]) -> Iterator[Token]:
        """Every label with its value. Indentation and line breaks are not relied on."""
        text = self.text
        following = labels.search(text)
        while (label := following) is not None:
            following = labels.search(text, label.end())
            limit = following.start() if following else len(text)
            line_end = text.find("\n", label.end(), limit)
            value = text[label.end() : limit if line_end < 0 else line_end]
            yield Token(label, value.strip().rstrip("`"), line_end < 0 and following is None)

    def parts(self) -> Iterator["Paste"]:
        """Split at code fences, so that one person's figures never join another's device."""
        line = self.first_line
        has_fence = any(mark in self.text for mark in ("```", "~~~", "code]"))
        for part in _FENCE.split(self.text) if has_fence else [self.text]:
            yield Paste(part, line, self.notes)
            line += part.count("\n")


def clean(data: bytes) -> Paste:
    """Decode, and remove what terminals, mail and forums add."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    text = f"\n{decoded}"
    for pattern, replacement in _CLEANING:
        text = pattern.sub(replacement, text)
    return Paste(text[1:])


def quoted(text: str) -> str:
    """A short, inert excerpt for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
