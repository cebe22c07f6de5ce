"""Writing a file or folder that appears only once it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from clbench_aggregator.errors import NotFound, Unavailable


@contextmanager
def appearing(target: Path) -> Iterator[Path]:
    """Yield a name in a scratch folder. What is made there then takes the target's place."""
    if not target.parent.is_dir():
        raise NotFound(f"There is no folder {target.parent}.")
    try:
        scratch = TemporaryDirectory(".partial", ".", target.parent)
    except OSError as error:
        raise Unavailable(f"Cannot write {target}: {error.strerror}.") from error
    with scratch as folder:
        made = Path(folder, "whole")
        yield made
        if made.is_file():
            with made.open("rb+") as file:
                os.fsync(file.fileno())
        made.replace(target)
