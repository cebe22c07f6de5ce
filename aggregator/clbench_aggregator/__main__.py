"""The `clbench` command."""

import gc
import sys

from clbench_aggregator import INSTALL_HINT, AggregatorError, installed
from clbench_schemas.text import printable

# A report is hundreds of objects and a listing many thousands, so Python's default of 700 would
# keep the collector busy with objects that are all in use.
COLLECT_AFTER_OBJECTS = 50_000


def main() -> None:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    if not installed():
        sys.exit(f"clbench: {INSTALL_HINT}")
    from clbench_aggregator.cli import app

    try:
        app(prog_name="clbench")
    except AggregatorError as error:
        sys.exit(f"clbench: {printable(str(error))}")
    except OSError as error:
        about = f"{error.filename}: " if error.filename else ""
        sys.exit(f"clbench: {printable(about + (error.strerror or str(error)))}")


if __name__ == "__main__":
    main()
