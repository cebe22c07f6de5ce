"""Live progress on stderr. It is drawn between tests, so it takes no time from a CPU device."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from clbench_client.show.console import fit, tell
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Result
from clbench_schemas.text import format_value


class Shown:
    """A bar with the latest figure on a terminal; one line a test in a log."""

    def __init__(self, bar: Progress, total: int) -> None:
        self._bar = bar
        self._total = total
        self._done = 0
        self._task = bar.add_task("", total=total, latest="")

    def starting(self, label: str) -> None:
        self._bar.update(self._task, description=label, refresh=True)

    def finished(self, result: Result) -> None:
        self._done += 1
        figure: str = result.status
        if result.value is not None:
            figure = f"{format_value(result.value)} {METRICS[result.metric].unit}"
        latest = fit(f"{result.metric} {figure}", sys.stderr)
        self._bar.update(self._task, completed=self._done, latest=latest)
        if self._bar.disable:
            tell(latest, first=f"  [{self._done}/{self._total}] ")


@contextmanager
def progress(device_name: str, total: int) -> Iterator[Shown]:
    tell(f"Measuring {device_name}")
    console = Console(stderr=True)
    bar = Progress(
        MofNCompleteColumn(),
        BarColumn(bar_width=12),
        TextColumn("{task.description:<22}", markup=False),
        TextColumn("{task.fields[latest]}", markup=False),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_interactive,
    )
    bar.start()
    try:
        yield Shown(bar, total)
    finally:
        if not bar.disable:
            bar.stop()
