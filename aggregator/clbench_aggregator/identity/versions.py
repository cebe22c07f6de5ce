"""Putting driver versions in order."""

import re

# Wider than any real component; Vulkan's packed driver numbers have ten digits.
_DIGITS = 12

_VERSION = re.compile(
    rf"(?P<series>[a-z]*) ?(?P<numbers>\d{{1,{_DIGITS}}}(?:[._p]\d{{1,{_DIGITS}}})*)"
    r"(?:[-~.]?(?P<stage>devel|dev|pre|alpha|beta|rc)\.?(?P<step>\d{0,6}))?",
    re.IGNORECASE | re.ASCII,
)
_STAGES = {"devel": 0, "dev": 0, "pre": 0, "alpha": 1, "beta": 2, "rc": 3, "": 4}


def version_order(version: str) -> str | None:
    """Text that sorts as the versions do: 23.9, 23.10-rc1, 23.10, 23.10.1. None if unreadable."""
    if not (found := _VERSION.fullmatch(version.lower())):
        return None
    numbers = [int(part) for part in re.split("[._p]", found["numbers"])]
    while len(numbers) > 1 and numbers[-1] == 0:
        numbers.pop()
    padded = ".".join(f"{number:0{_DIGITS}}" for number in numbers)
    stage = f"{_STAGES[found['stage'] or '']}{int(found['step'] or 0):06}"
    # "-" sorts before ".", so a release comes before its own patch releases.
    return f"{found['series'].removeprefix('v')}{padded}-{stage}"
