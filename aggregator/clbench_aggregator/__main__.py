"""The `clbench` command."""

import sys

from clbench_aggregator import INSTALL_HINT, AggregatorError, installed
from clbench_schemas.text import printable


def main() -> None:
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
