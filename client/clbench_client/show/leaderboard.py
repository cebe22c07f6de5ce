"""The top of the local leaderboard, and this run's models wherever they stand in it."""

from collections.abc import Collection

from clbench_client.local import Local
from clbench_client.show.console import say
from clbench_client.show.tables import print_table
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Report
from clbench_schemas.text import format_value

HEADLINE_METRIC = "fp32"
TOP_ROWS = 10


def show_leaderboard(database: Local, reports: list[Report], models: Collection[str]) -> None:
    measured = [metric for report in reports for metric in report.values()]
    if not measured:
        return
    metric = HEADLINE_METRIC if HEADLINE_METRIC in measured else measured[0]
    rows = [
        [
            str(row["rank"]),
            row["model"],
            row["driver_stack"],
            format_value(row["median"]),
            str(row["machines"]),
            ", ".join(["provisional"] * row["provisional"] + ["unchecked"] * (not row["checked"])),
        ]
        for row in database.leaderboard(metric)
        if row["rank"] <= TOP_ROWS or row["model"] in models
    ]
    if rows:
        say()
        say(f"Local leaderboard for {metric}; `clbench leaderboard` has the rest:")
        headings = [">rank", "model", "driver", f">{METRICS[metric].unit}", ">machines", "note"]
        print_table(headings, rows, wrapping=["model", "driver", "note"])
