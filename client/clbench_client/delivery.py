"""Hand reports to their destination, and tell the volunteer what became of each."""

from contextlib import AbstractContextManager
from uuid import UUID

from clbench_client import files, local
from clbench_client.errors import ClientError, Exit, Refused, Unreachable, UsageError
from clbench_client.options import LOCAL
from clbench_client.outbox import Aggregator, Outbox, Outcome
from clbench_client.show.console import say, tell
from clbench_client.show.explain import show_flags, show_standing
from clbench_client.show.leaderboard import show_leaderboard
from clbench_schemas.receipt import Receipt
from clbench_schemas.report import Report

# The newest few; an outbox may hold hundreds.
MAX_FILES_NAMED = 4


def announce(destination: str | None) -> None:
    if destination in (None, LOCAL):
        also = " and in the local database" if destination else ""
        tell(f"Nothing leaves this machine. Reports are kept in {files.history()}{also}.")
        return
    tell(
        f"Results will be uploaded to {destination}. Uploads are public, under the operator's "
        "licence (CC0 unless the receipt names another). To erase an "
        "upload, run:"
    )
    tell(f"clbench-submit --server {destination} --withdraw REPORT_ID", first="  ")


def mention_interruption(reports: list[Report], destination: str | None) -> None:
    tell(
        f"Interrupted. What was measured is kept in {files.history()}"
        if reports
        else "Interrupted."
    )
    if reports and destination not in (None, LOCAL):
        ids = ", ".join(str(report.report_id) for report in reports)
        tell(f"The next run with this server uploads it, unless you --withdraw it: {ids}")


def deliver(destination: str | None, reports: list[Report]) -> Exit:
    """Send these reports, which are in the outbox already, and any that waited before them."""
    if destination is None:
        return Exit.OK
    outbox = Outbox(destination)
    outcomes: list[Outcome] = []
    try:
        with _connect(destination) as aggregator:
            outcomes += outbox.flush(aggregator)
            _show_receipts(outbox, reports, outcomes)
            if isinstance(aggregator, local.Local):
                models = {o.answer.model for o in outcomes if isinstance(o.answer, Receipt)}
                show_leaderboard(aggregator, reports, models)
    except Unreachable as error:
        outcomes = [o for o in outcomes if not isinstance(o.answer, Unreachable)]
        outcomes += [Outcome(path.stem, error, path) for path in outbox.waiting()]
    return _show_failures(destination, outcomes)


def flush(destination: str) -> Exit:
    if Outbox(destination).waiting():
        return deliver(destination, [])
    say(f"No report is waiting for {_name(destination)}.")
    for outbox in Outbox.all():
        if count := len(outbox.waiting()):
            say(f"Waiting for {_name(outbox.destination)}: {count}")
    return Exit.OK


def withdraw(destination: str, text: str) -> Exit:
    try:
        # The address of the report's page will do.
        report_id = UUID(text.strip().rstrip("/").rpartition("/")[2])
    except ValueError as error:
        raise UsageError(f"{text!r} is not a report id, which is shown after an upload.") from error
    others = [
        o.destination for o in Outbox.all() if o.destination != destination and o.knows(report_id)
    ]
    elsewhere = "".join(
        f" For its copy meant for {o}, use --server {o}" for o in others if o != LOCAL
    )
    try:
        with _connect(destination) as aggregator:
            Outbox(destination).withdraw(aggregator, report_id)
    except ClientError as error:
        message = f"Report {report_id} was not withdrawn from {_name(destination)}: {error}"
        raise type(error)(f"{message.rstrip('.')}.{elsewhere}") from error
    say(f"Report {report_id} is withdrawn from {_name(destination)}.{elsewhere}")
    return Exit.OK


def _connect(destination: str) -> AbstractContextManager[Aggregator]:
    if destination == LOCAL:
        return local.connect()
    from clbench_client import remote

    return remote.connect(destination)


def _show_receipts(outbox: Outbox, reports: list[Report], outcomes: list[Outcome]) -> None:
    failed = {o.report_id for o in outcomes if not isinstance(o.answer, Receipt)}
    for report in reports:
        # Read from the outbox, since another client may have been the one to send it.
        if str(report.report_id) not in failed and (receipt := outbox.receipt(report.report_id)):
            _show_receipt(outbox.destination, receipt)
            if outbox.destination != LOCAL or receipt.standings:
                show_standing(report, receipt)
            show_flags(receipt)
    ours = {str(report.report_id) for report in reports}
    for outcome in outcomes:
        if isinstance(outcome.answer, Receipt) and outcome.report_id not in ours:
            _show_receipt(outbox.destination, outcome.answer, " from an earlier run")
            show_flags(outcome.answer)


def _show_receipt(destination: str, receipt: Receipt, when: str = "") -> None:
    say()
    if destination == LOCAL:
        say(f"Stored {receipt.model}{when} as report {receipt.report_id}")
        return
    licence = f", public under {receipt.licence}" if receipt.licence else ""
    say(f"Uploaded {receipt.model}{when} as report {receipt.report_id}{licence}:")
    say(f"{destination}/{receipt.page.lstrip('/')}", first="  ")


def _show_failures(destination: str, outcomes: list[Outcome]) -> Exit:
    refused = [o for o in outcomes if isinstance(o.answer, Refused)]
    waiting = [o for o in outcomes if isinstance(o.answer, Unreachable)]
    for outcome in refused:
        tell(f"Report {outcome.report_id} was refused: {outcome.answer}")
        tell(f"It is kept in {outcome.kept_at}")
    if waiting:
        tell(f"Could not deliver to {_name(destination)}: {waiting[0].answer}")
        count = "The report is" if len(waiting) == 1 else f"{len(waiting)} reports are"
        tell(f"{count} kept in the outbox for the next run, or for --flush.")
        if destination != LOCAL:
            tell("If the address was wrong, give the right one and:")
            for outcome in waiting[:MAX_FILES_NAMED]:
                tell(f"--send {outcome.kept_at}", first="  ")
    return Exit.FAILED if refused else Exit.NOT_DELIVERED if waiting else Exit.OK


def _name(destination: str) -> str:
    return "the local database" if destination == LOCAL else destination
