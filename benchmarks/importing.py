"""Time `clbench import`, check that it grows linearly, and fuzz its parsers.

    python -m benchmarks.importing [--files 1000] [--corpus FOLDER]
    python -m benchmarks.importing --growth
    python -m benchmarks.importing --fuzz 120 [--seed 0]

Inputs are the tests' samples, or the files under --corpus, with their figures varied.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from clbench_aggregator.importers import Batch, read
from tests.importers.samples import SAMPLES
from tests.importers.test_export import table
from tests.reports import report

# No sample takes a hundredth of this.
STALL_SECONDS = 1.0

_FIGURE = re.compile(r"(?<=[ >,:])\d+\.(\d{2,4})(?=[\s<,}])")
_JUNK = [
    "```",
    "{",
    '{"',
    "}",
    '"',
    "<",
    ">",
    "inf",
    "-",
    ",",
    ";",
    "\0",
    "9" * 400,
    "\\ud800",
    "²",
]


def varied(text: str, rng: random.Random) -> str:
    """The same layout with other figures, so that no file is a repeat."""
    return _FIGURE.sub(lambda n: f"{float(n[0]) * rng.uniform(0.9, 1):.{len(n[1])}f}", text)


def time_command(texts: list[str], count: int) -> None:
    rng = random.Random(0)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        size = sum(
            (folder / f"{number}.txt").write_text(varied(texts[number % len(texts)], rng), "utf-8")
            for number in range(count)
        )
        command = [sys.executable, "-m", "clbench_aggregator", "import", str(folder)]
        database = ["--db", str(Path(scratch, "bench.duckdb"))]
        for label, options in (("dry run", ["--dry-run"]), ("new", database), ("again", database)):
            start = time.perf_counter()
            done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - start
            summary = done.stderr.splitlines()[-1]
            print(f"{count} files, {size / 1e6:.1f} MB, {label}: {seconds:.2f} s ({summary})")


def seconds_to_read(data: bytes) -> float:
    start = time.perf_counter()
    batch = Batch([read(data)])
    batch.rows()
    batch.store(lambda items: [bool(item.model_dump_json()) for item in items])
    return time.perf_counter() - start


def growth() -> None:
    """One file of each layout, at two sizes."""
    rng = random.Random(0)
    for name, (text, _) in SAMPLES.items():
        small, large = (
            "\n".join(varied(text, rng) for _ in range(copies)).encode() for copies in (200, 2000)
        )
        before, after = (min(map(seconds_to_read, [data] * 3)) for data in (small, large))
        print(
            f"{name:18} {len(large) / after / 1e6:5.1f} MB/s; 10x input, {after / before:.1f}x time"
        )


def fuzz(texts: list[str], seconds: float, seed: int) -> None:
    """An exception ends the run; the seed repeats it."""
    rng = random.Random(seed)
    deadline, count, slowest = time.monotonic() + seconds, 0, 0.0
    while time.monotonic() < deadline:
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 12)):
            other = rng.choice(texts)
            at, source = rng.randrange(len(text) + 1), rng.randrange(len(other) + 1)
            piece = rng.choice(
                [other[source : source + rng.randint(1, 200)], *rng.sample(_JUNK, 1)]
            )
            times = rng.choice([0, 1, 1, 1, 1, 1, 2, 2, 200])
            text = text[:at] + piece * times + text[at + rng.choice([0, 0, 1, 5, 50, 5000]) :]
        took = seconds_to_read(text.encode(rng.choice(["utf-8", "utf-8", "utf-16"])))
        if took > STALL_SECONDS:
            sys.exit(f"input {count} of seed {seed} stalled for {took:.1f} s")
        count, slowest = count + 1, max(slowest, took)
    print(f"{count} inputs, no exception; the slowest took {slowest * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--corpus", type=Path, help="a folder with a subfolder for each tool")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--fuzz", type=float, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    texts = [text for text, _ in SAMPLES.values()]
    if options.corpus:
        paths = sorted(path for path in options.corpus.glob("*/**/*") if path.is_file())
        texts = [path.read_text("utf-8") for path in paths]
    if options.fuzz:
        own = [json.dumps([report()]), table({}, {"metric": "fp64", "measured_at": "1/25/27 3:00"})]
        fuzz(texts + own * 2, options.fuzz, options.seed)
    elif options.growth:
        growth()
    else:
        time_command(texts, options.files)


if __name__ == "__main__":
    main()
