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
    except (AggregatorError, OSError) as error:
        sys.exit(f"clbench: {printable(str(error))}")


if __name__ == "__main__":
    main()
