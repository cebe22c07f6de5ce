"""The `clbench-submit` command. Imports are lazy, so that help and workers start at once."""

import atexit
import gc
import io
import math
import os
import signal
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from clbench_client import __version__
from clbench_client.errors import ClientError, Exit, UsageError
from clbench_client.options import LOCAL, STDOUT, Options, check_writable, server_address
from clbench_client.show.console import say, tell
from clbench_schemas.catalogue import FULL_GROUPS, GROUPS, METRICS, OVERALL, select

# With twice this for a build, any hang is noticed within 30 s.
TIMEOUT_SECONDS = 12.0
# Long enough to keep what was measured; a later signal stops whatever is still going on.
WIND_DOWN_SECONDS = 1.0

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(name: str, help: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=help, metavar=metavar, show_default=False)


@app.command(epilog=f"Groups: {', '.join(GROUPS)}. --list-metrics says what each metric means.")
def submit(
    server: Annotated[
        str | None,
        typer.Option(
            envvar="CLBENCH_SERVER",
            metavar="URL",
            help="Upload to this server. Uploads are public.",
        ),
    ] = None,
    device: Annotated[
        list[str] | None,
        _option("--device", "A device's number, or part of its name; repeatable.", "N|TEXT"),
    ] = None,
    only: Annotated[
        list[str] | None, _option("--only", "Run just these tests.", "METRIC|GROUP,...")
    ] = None,
    full: Annotated[bool, _option("--full", "Add the sweeps and the workloads.")] = False,
    no_upload: Annotated[
        bool, _option("--no-upload", "Send to no server and no database.")
    ] = False,
    json: Annotated[
        Path | None, _option("--json", "Write the reports as they are sent; - is stdout.", "FILE")
    ] = None,
    compare: Annotated[
        Path | None, _option("--compare", "Set this run beside a saved one.", "FILE")
    ] = None,
    retry: Annotated[
        bool, _option("--retry", "Also run tests that an earlier run died in.")
    ] = False,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Silence that counts as a hang; builds get double."),
    ] = TIMEOUT_SECONDS,
    send: Annotated[
        Path | None, _option("--send", "Upload saved reports instead of measuring.", "FILE")
    ] = None,
    flush: Annotated[bool, _option("--flush", "Upload the reports that are waiting.")] = False,
    withdraw: Annotated[
        str | None, _option("--withdraw", "Erase one of this machine's uploads.", "REPORT_ID")
    ] = None,
    list_devices: Annotated[bool, _option("--list-devices", "List the devices found.")] = False,
    list_metrics: Annotated[bool, _option("--list-metrics", "Explain every metric.")] = False,
    source: Annotated[
        bool, _option("--source", "Print the OpenCL C that the chosen tests would run.")
    ] = False,
    doctor: Annotated[bool, _option("--doctor", "Say what is wrong with each driver.")] = False,
    version: Annotated[bool, _option("--version", "Show the version.")] = False,
) -> None:
    """Benchmark this machine's OpenCL devices, with every figure checked.

    Without --server nothing leaves the machine.
    """
    actions = {
        "--send": send is not None,
        "--flush": flush,
        "--withdraw": withdraw is not None,
        "--list-devices": list_devices,
        "--list-metrics": list_metrics,
        "--source": source,
        "--doctor": doctor,
    }
    asked = [name for name, given in actions.items() if given]
    if len(asked) > 1:
        raise UsageError(f"{' and '.join(asked)} cannot be used together.")
    if no_upload and (flush or withdraw is not None):
        raise UsageError(f"{asked[0]} and --no-upload cannot be used together.")
    if send == compare == STDOUT:
        raise UsageError("--send and --compare cannot both read standard input.")
    if not 0 < timeout <= 86400:
        raise UsageError("--timeout takes a number of seconds above 0, up to a day.")
    if version:
        say(f"clbench-submit {__version__}")
        return
    if list_metrics:
        _list_metrics()
        return
    if json and json != STDOUT:
        check_writable(json)
    names = [name.lower() for text in only or () for name in text.replace(",", " ").split()]
    if only and not names:
        raise UsageError("--only needs the name of a metric or a group.")
    try:
        metrics = select(names, full=full)
    except ValueError as error:
        raise UsageError(str(error)) from error
    destination = None
    only_looks = list_devices or doctor or source
    if not (no_upload or only_looks):
        destination = server_address(server) if server else _local_if_installed()
    options = Options(
        metrics=metrics,
        insisted=set(metrics if retry else names),
        devices=device or [],
        destination=destination,
        json=json,
        compare=compare,
        timeout_seconds=timeout,
    )
    if asked and not only_looks:
        if not (destination or no_upload):
            raise UsageError(f"{asked[0]} needs --server URL.")
        raise typer.Exit(_without_devices(options, send, withdraw))
    raise typer.Exit(_with_devices(options, asked[0] if asked else None))


def _with_devices(options: Options, action: str | None) -> Exit:
    from clbench_client.devices import Machine

    try:
        with Machine(options.build_timeout_seconds) as machine:
            # The drivers are starting now, so these imports cost no time.
            from clbench_client import commands

            if action == "--doctor":
                return commands.doctor(machine)
            if action == "--source":
                return commands.source(machine, options)
            if action == "--list-devices":
                return commands.list_devices(machine, options)
            return commands.benchmark(machine, options)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED


def _without_devices(options: Options, send: Path | None, withdraw: str | None) -> Exit:
    from clbench_client import commands, delivery

    if send is not None:
        return commands.send(send, options)
    assert options.destination
    if withdraw is not None:
        return delivery.withdraw(options.destination, withdraw)
    return delivery.flush(options.destination)


def _local_if_installed() -> str | None:
    from clbench_client import local

    return LOCAL if local.is_installed() else None


def _list_metrics() -> None:
    for group, names in GROUPS.items():
        say(f"{group} (with --full)" if group in FULL_GROUPS else group)
        for metric in (METRICS[name] for name in names + [OVERALL] * (group == "workload")):
            say(f"{metric.meaning} ({metric.unit})", first=f"  {metric.name:<24}")


class _Interrupter:
    """One Ctrl-C can arrive twice: from the terminal, and from a wrapper that passes it on."""

    _deaf_until = -math.inf

    def __call__(self, *_: object) -> None:
        if time.monotonic() > self._deaf_until:
            self._deaf_until = time.monotonic() + WIND_DOWN_SECONDS
            raise KeyboardInterrupt


def _prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Being asked to stop, or losing the terminal, is no crash: both act as Ctrl-C.
    interrupt = _Interrupter()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), interrupt)
    # Spares the interpreter a last collection of everything that was imported.
    atexit.register(gc.freeze)


def main() -> None:
    _prepare_process()
    try:
        app()
    except ClientError as error:
        tell(str(error), first="Error: ")
        sys.exit(error.code)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        advice = "State is kept in the data folder, which CLBENCH_HOME can move."
        tell(f"{where}{error.strerror or error}. {advice}", first="Error: ")
        sys.exit(Exit.FAILED)
