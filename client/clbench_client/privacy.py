"""Take out of a report whatever could name a person or one machine.

No such fact is collected. This is for the text that others wrote: drivers, variables, the kernel.
"""

import getpass
import platform
import re
from contextlib import suppress
from pathlib import Path

from clbench_schemas.report import MAX_TEXT, Report

_IDENTIFIERS = {
    # A slash inside a word, as in "RX 580/590", starts no path.
    "<path>": r"""(?:(?<![\w)\]])~?/(?=[\w.])|(?<=-[IL])/|\b[A-Za-z]:[\\/]|\\\\)[^\s"',;)]*""",
    "<id>": r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "<bus>": r"(?i)\b(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b",
    "<name>": r"\b[A-Za-z][\w.-]*@[A-Za-z][\w.-]*",
}

# Default user and host names identify nobody, and are also words in version strings.
STOCK_NAMES = {
    *("amd64", "arch", "arm64", "build", "cuda", "debian", "device", "driver", "fedora", "generic"),
    *("gentoo", "intel", "linux", "llvm", "mesa", "nvidia", "opencl", "pocl", "rockchip", "tegra"),
    *("test", "ubuntu", "worker"),
}
# Shorter names match too much, and say too little.
MIN_NAME_LENGTH = 3

# People name machines after their hardware ("orin"), so these keep a word that is also a name.
PRODUCT_FIELDS = ("name", "vendor", "platform", "board_name")
VERSION_FIELDS = ("platform_version", "device_version", "driver_version", "opencl_c_version")


def scrubbed(original: Report) -> Report:
    report = original.model_copy(deep=True)
    device, host = report.device, report.host
    product = " ".join(getattr(device, key) or "" for key in PRODUCT_FIELDS).casefold()
    names = _own_names()
    for key in (*PRODUCT_FIELDS, *VERSION_FIELDS):
        if text := getattr(device, key):
            setattr(device, key, scrub(text, [name for name in names if name not in product]))
    if host.os_version:
        host.os_version = scrub(host.os_version, names)
    if host.environment:
        host.environment = {k: scrub(_no_paths(v), names) for k, v in host.environment.items()}
    for result in filter(None, [*report.results, report.repeat]):
        if result.reason:
            result.reason = scrub(result.reason.splitlines()[0], names)
    return report


def scrub(text: str, names: list[str]) -> str:
    for mark, pattern in _IDENTIFIERS.items():
        text = re.sub(pattern, mark, text)
    for name in names:
        text = re.sub(rf"(?i)(?<![a-z0-9<]){re.escape(name)}(?![a-z0-9])", "<name>", text)
    return text[:MAX_TEXT]


def _no_paths(value: str) -> str:
    """A path may be relative or hold spaces, so beside one only plain options are kept."""
    if not re.search(r"[\\/]|(?:^|\s)-I", value):
        return value
    options = [word for word in value.split() if re.fullmatch(r"-(?!I)[^\\/]+", word)]
    return " ".join([*options, "<path>"])


def _own_names() -> list[str]:
    """Longest first, so that a full host name goes before its first label."""
    names = {platform.node(), platform.node().partition(".")[0]}
    # A container's user may have neither a name nor a home.
    with suppress(KeyError, OSError):
        names.add(getpass.getuser())
    with suppress(RuntimeError):
        names.add(Path.home().name)
    telling = {name.casefold() for name in names if len(name) >= MIN_NAME_LENGTH} - STOCK_NAMES
    return sorted(telling, key=len, reverse=True)
