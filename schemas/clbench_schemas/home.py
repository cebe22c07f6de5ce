"""Where a user's state lives: machine key, outbox, history and the default database."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The folder named by CLBENCH_HOME, else the user's data folder. It may not exist yet."""
    chosen = os.environ.get("CLBENCH_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("clbench", appauthor=False)
