"""Turning a `.cl` file and its parameters into a kernel that can share a program with others."""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Recipe:
    """How a program is built. Only kernels with the same recipe can share one."""

    options: str = ""
    # Applied to the built program's binary, which is then loaded in its place.
    rewrite: Callable[[bytes], bytes] | None = None


PORTABLE = Recipe()


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str = field(compare=False, repr=False)
    group: int
    recipe: Recipe


@cache
def _text(file: str) -> str:
    return (Path(__file__).parent / file).read_text(encoding="utf-8")


def instantiate(
    file: str, group: int, defines: dict[str, object], recipe: Recipe = PORTABLE
) -> Kernel:
    """The file's kernel `NAME`, named after its parameters. Its macros end with it."""
    lines = [f"#define {name} {value}" for name, value in {"GROUP": group, **defines}.items()]
    body = "\n".join([*lines, _text(file)])
    name = f"{Path(file).stem}_{zlib.crc32(body.encode()):08x}"
    source = f"#define NAME {name}\n{body}"
    macros = dict.fromkeys(re.findall(r"^#define (\w+)", source, re.MULTILINE))
    return Kernel(name, source + "".join(f"#undef {m}\n" for m in macros), group, recipe)


def program_source(kernels: Iterable[Kernel]) -> str:
    return "\n".join([_text("prelude.cl"), *(kernel.source for kernel in kernels)])


def each(count: int) -> str:
    """The body of a macro `EACH(DO)`. Unrolled by hand, since OpenCL C 1.1 has no way to ask."""
    return " ".join(f"DO({index})" for index in range(count))


def vector(scalar: str, width: int) -> str:
    return scalar if width == 1 else f"{scalar}{width}"


def word_vector(words: int) -> dict[str, object]:
    """Defines `V`, a vector of uint; `FOLD`, the sum of its lanes; and `LANES`, their numbers."""
    name = vector("uint", words)
    return {
        "V": name,
        "WORDS": words,
        "FOLD": f"FOLD{words}",
        "LANES": f"({name})({', '.join(map(str, range(words)))})",
    }
