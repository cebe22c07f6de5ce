"""An error as a report may tell it: without its message, which may hold a build log or a path."""

import pyopencl as cl


def brief(error: Exception) -> str:
    if isinstance(error, cl.Error) and error.args and hasattr(error.args[0], "code"):
        names = {code: name for name, code in vars(cl.status_code).items() if name.isupper()}
        return f"{error.routine} returned {names.get(error.code, error.code)}"
    return f"unexpected {type(error).__name__}"
