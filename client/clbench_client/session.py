"""Measure the chosen devices in turn, and keep each report as soon as it exists."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

from clbench_client import __version__, files
from clbench_client.devices import Found, Machine
from clbench_client.host import describe_host, on_battery
from clbench_client.journal import Journal, Skips
from clbench_client.locks import locked
from clbench_client.options import Options
from clbench_client.outbox import Outbox
from clbench_client.privacy import scrubbed
from clbench_client.show.console import tell
from clbench_client.show.progress import progress
from clbench_client.supervise import Supervisor
from clbench_schemas.catalogue import METRICS, SUITE_VERSION
from clbench_schemas.home import home
from clbench_schemas.report import (
    MAX_ENTRIES,
    MAX_TEXT,
    SCHEMA_VERSION,
    MeasuredDevice,
    Report,
    Result,
)


class Session:
    def __init__(self, machine: Machine, options: Options) -> None:
        self.reports: list[Report] = []
        self._machine = machine
        self._options = options
        self._journal = Journal()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Two runs at once would spoil each other's figures, so the second waits."""
        with locked(home() / "measuring.lock", "Waiting for another clbench-submit to finish."):
            self._skips = Skips()
            self._recover()
            yield

    def measure(self, found: Found) -> None:
        """On Ctrl-C the results so far are kept, and the interrupt goes on."""
        facts = device_facts(found)
        host = describe_host()
        draft: dict[str, object] = {
            "schema_version": SCHEMA_VERSION,
            "suite_version": SUITE_VERSION,
            "report_id": uuid4(),
            "measured_at": datetime.now(UTC).replace(microsecond=0),
            "client_version": __version__,
            "host": host,
            "device": facts,
        }
        skipped = self._skipped(facts)
        order = _run_order(self._options.metrics)
        metrics = [metric for metric in order if metric not in skipped]
        supervisor = Supervisor(self._machine, found, facts, metrics, self._options.timeout_seconds)
        results: list[Result] = []
        self._journal.begin(draft, self._options.destination)
        try:
            with progress(facts.name, len(self._options.metrics)) as shown:
                for metric in order:
                    shown.starting(metric)
                    results.append(skipped.get(metric) or self._run(supervisor, metric))
                    if metric not in skipped:
                        self._skips.forget(facts, metric)
                    shown.finished(results[-1])
                if first := _to_repeat(results):
                    shown.starting(f"{first} again")
                    draft["repeat"] = self._run(supervisor, first)
        finally:
            supervisor.retire()
            if results:
                results.sort(key=lambda result: self._options.metrics.index(result.metric))
                host.on_battery = host.on_battery or on_battery()
                report = scrubbed(Report.model_validate({**draft, "results": results}))
                self.reports.append(report)
                _keep(report, self._options.destination)
                _keep_log(report, supervisor)
            self._journal.end()

    def _run(self, supervisor: Supervisor, metric: str) -> Result:
        self._journal.starting(metric)
        result = supervisor.run(metric)
        self._journal.finished(result)
        return result

    def _skipped(self, facts: MeasuredDevice) -> dict[str, Result]:
        skipped = {}
        for metric, fatal in self._skips.of(facts).items():
            if metric in self._options.metrics and metric not in self._options.insisted:
                reason = f"skipped: {fatal.reason} in this test before"
                skipped[metric] = fatal.model_copy(update={"reason": reason})
                tell(f"Skipping {metric} on {facts.name}. To run it: --retry or --only {metric}.")
        return skipped

    def _recover(self) -> None:
        death = self._journal.death()
        if death and not files.is_kept(death.report):
            name = death.report.device.name
            if death.fatal:
                self._skips.add(death.report.device, death.fatal)
                tell(f"Last time, {death.fatal.reason} during {death.fatal.metric} on {name}.")
            _keep(scrubbed(death.report), death.destination)
            tell(f"What that unfinished run measured is kept as report {death.report.report_id}.")
        self._journal.end()


def device_facts(found: Found) -> MeasuredDevice:
    """Cut to a report's limits, so that a talkative driver is still measured."""
    facts = {k: v[:MAX_TEXT] if isinstance(v, str) else v for k, v in found.facts.items()}
    facts["extensions"] = [name[:MAX_TEXT] for name in facts["extensions"][:MAX_ENTRIES]]
    return MeasuredDevice.model_validate(facts)


def _run_order(metrics: list[str]) -> list[str]:
    """Transfers go second: they need few kernels, so the compiler gets ahead meanwhile."""
    return metrics[:1] + sorted(metrics[1:], key=lambda name: METRICS[name].group != "transfer")


def _to_repeat(results: list[Result]) -> str | None:
    """The first rate measured, if anything ran after it."""
    ran = [result for result in results if result.status != "unsupported"]
    rates = (r.metric for r in ran[:-1] if r.value and not METRICS[r.metric].lower_is_better)
    return next(rates, None)


def _keep(report: Report, destination: str | None) -> None:
    if destination:
        Outbox(destination).add(report)
    files.keep(report)


def _keep_log(report: Report, supervisor: Supervisor) -> None:
    failed = any(result.status not in ("ok", "unsupported") for result in report.results)
    if failed and (output := supervisor.output()):
        path = home() / "logs" / f"{report.report_id}.log"
        files.write_durably(path, output)
        tell(f"What the driver printed stays on this machine, in {path}")
