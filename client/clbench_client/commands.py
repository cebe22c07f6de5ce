"""What each use of the command does, from start to exit code."""

import json
import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from clbench_client import delivery, files
from clbench_client.compare import show_comparison
from clbench_client.devices import Machine, choose
from clbench_client.doctor import diagnose
from clbench_client.errors import ClientError, Exit
from clbench_client.options import STDOUT, Options
from clbench_client.outbox import Outbox
from clbench_client.session import Session, device_facts
from clbench_client.show.console import say, tell, unless_closed
from clbench_client.show.explain import explain
from clbench_client.show.results import show_found, show_report
from clbench_schemas.report import Report


def benchmark(machine: Machine, options: Options) -> Exit:
    saved = files.read_reports(options.compare) if options.compare else None
    delivery.announce(options.destination)
    session = Session(machine, options)
    devices = machine.devices()
    if not devices:
        return _no_device(machine)
    _mention_failed_drivers(machine)
    chosen = choose(devices, options.devices)
    machine.keep_only(chosen)
    interrupted = False
    try:
        with session.alone():
            for found in chosen:
                session.measure(found)
    except KeyboardInterrupt:
        interrupted = True
        machine.stop()
    except OSError:
        # The data folder is full or gone. The figures can still be read, and saved elsewhere.
        _conclude(session.reports, saved, replace(options, destination=None), interrupted=False)
        raise
    return _conclude(session.reports, saved, options, interrupted=interrupted)


def send(path: Path, options: Options) -> Exit:
    reports = files.read_reports(path)
    saved = files.read_reports(options.compare) if options.compare else None
    if options.destination:
        delivery.announce(options.destination)
        outbox = Outbox(options.destination)
        for report in reports:
            outbox.add(report)
    return _conclude(reports, saved, options, interrupted=False)


def list_devices(machine: Machine, options: Options) -> Exit:
    devices = machine.devices()
    if not devices:
        return _no_device(machine)
    _mention_failed_drivers(machine)
    listed = [(found, device_facts(found)) for found in choose(devices, options.devices)]
    if options.json:
        rows = [{"number": f.number, **facts.model_dump(exclude_none=True)} for f, facts in listed]
        _write(options.json, json.dumps(rows, indent=2) + "\n")
    with _text_output(options):
        for found, facts in listed:
            show_found(found, facts)
    return Exit.OK


def source(machine: Machine, options: Options) -> Exit:
    from clbench_client.planning import source_listing

    devices = machine.devices()
    if not devices:
        return _no_device(machine)
    for found in choose(devices, options.devices):
        _write(STDOUT, source_listing(device_facts(found), options.metrics))
    return Exit.OK


def doctor(machine: Machine) -> Exit:
    devices = machine.devices()
    diagnose(machine.listings)
    say()
    say(f"Devices found: {len(devices)}.")
    return Exit.OK if devices else Exit.NO_DEVICE


def _conclude(
    reports: list[Report], saved: list[Report] | None, options: Options, *, interrupted: bool
) -> Exit:
    if options.json and (reports or options.json == STDOUT):
        _write(options.json, files.as_json(reports))
    with _text_output(options):
        for report in reports:
            show_report(report)
            explain(report)
            if saved:
                show_comparison(report, saved)
        if not interrupted:
            with suppress(KeyboardInterrupt):
                return delivery.deliver(options.destination, reports)
        delivery.mention_interruption(reports, options.destination)
        return Exit.INTERRUPTED


def _text_output(options: Options) -> AbstractContextManager[object]:
    """Tables give way when stdout carries JSON."""
    return redirect_stdout(sys.stderr) if options.json == STDOUT else nullcontext()


def _write(path: Path, text: str) -> None:
    if path == STDOUT:
        with unless_closed(sys.stdout):
            sys.stdout.buffer.write(text.encode())
        return
    try:
        path.write_bytes(text.encode())
    except OSError as error:
        kept = f"Reports are also kept in {files.history()}"
        raise ClientError(f"Cannot write {path}: {error.strerror}. {kept}") from error


def _no_device(machine: Machine) -> Exit:
    with redirect_stdout(sys.stderr):
        say("No OpenCL device was found.")
        say()
        diagnose(machine.listings)
    return Exit.NO_DEVICE


def _mention_failed_drivers(machine: Machine) -> None:
    for listing in machine.listings:
        for problem in listing.problems:
            if problem.kind != "empty":
                tell(f"{listing.driver.label}: {problem.text}. See --doctor.", first="Warning: ")
