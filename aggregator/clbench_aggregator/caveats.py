"""What the reader of a comparison must know, in the command's output and on the page."""

from clbench_aggregator.store.sql import Row


def caveat(settings: list[Row]) -> str | None:
    """`settings` are the rows of that kind that `compare` gives for one pair."""
    sides = {row["name"]: {row["a"], row["b"]} for row in settings}
    if len(sides.get("source", ())) > 1:
        return "Different tools measured the two sides, so part of any difference is the tools'."
    majors = {str(version).partition(".")[0] for version in sides.get("tool_version", ())}
    if sides.get("source") == {"geekbench"} and len(majors) > 1:
        return "Geekbench's major versions have different scales, so this ratio means nothing."
    return None
