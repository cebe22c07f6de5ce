"""Run one device's tests in workers, so that a hang or a crash costs one test."""

import os

from clbench_client.devices import Found, Machine
from clbench_client.show.console import tell
from clbench_client.worker import Message
from clbench_client.worker.handle import Worker, WorkerLost
from clbench_schemas.report import Device, Result, Status

# A device that hangs in this many tests running is lost, and each further reset risks the machine.
MAX_TIMEOUTS_IN_A_ROW = 5
# Enough for the compiler, the driver, the measuring loop and the progress display.
BUILD_AHEAD_CORES = 4


class DeviceLost(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Supervisor:
    def __init__(
        self, machine: Machine, found: Found, facts: Device, metrics: list[str], timeout: float
    ) -> None:
        self._machine = machine
        self._found = found
        self._facts = facts
        self._ahead = list(metrics)
        self._timeout_seconds = timeout
        self._worker: Worker | None = None
        self._retired: list[Worker] = []
        # Compiling beside a test would slow a device that shares the host's memory and power.
        spare_cores = (os.cpu_count() or 1) >= BUILD_AHEAD_CORES and not facts.shares_host_memory
        self._build_ahead = spare_cores and len(metrics) > 1
        self._timeouts_in_a_row = 0
        self._lost: str | None = None

    def run(self, metric: str) -> Result:
        self._ahead = [later for later in self._ahead if later != metric]
        if self._lost:
            return Result(metric=metric, status="error", reason=f"not run: {self._lost}")
        try:
            result = self._attempt(metric)
        except DeviceLost as lost:
            self._lost = str(lost)
            self.retire()
            return Result(metric=metric, status=lost.status, reason=self._lost)
        self._timeouts_in_a_row = self._timeouts_in_a_row + 1 if result.status == "timeout" else 0
        if self._timeouts_in_a_row == MAX_TIMEOUTS_IN_A_ROW:
            self._lost = f"the device hung in {MAX_TIMEOUTS_IN_A_ROW} tests in a row"
        if result.status == "error":
            # After some errors a context fails every later call.
            self.retire()
        return result

    def retire(self) -> None:
        if self._worker:
            self._worker.kill()
            self._retired.append(self._worker)
            self._worker = None

    def output(self) -> str:
        """What the driver printed in the workers retired so far."""
        return "".join(worker.output() for worker in self._retired)

    def _attempt(self, metric: str, *, portable: bool = False) -> Result:
        """Before a test is blamed, it is tried without whatever else may be at fault."""
        opened = False
        try:
            worker = self._worker or self._open(metric)
            opened = True
            return Result.model_validate(
                self._ask(worker, {"run": metric, "portable": portable})["result"]
            )
        except WorkerLost as lost:
            self.retire()
            failed = Result(metric=metric, status=lost.status, reason=str(lost))
            if self._build_ahead:
                # Later tests were compiling in the background, and the fault may be theirs.
                self._build_ahead = False
            elif not opened:
                raise DeviceLost(lost.status, f"the device does not open: {lost}") from lost
            elif not portable and _has_vendor_code(metric, self._facts):
                portable = True
            else:
                return failed
        tell(f"{metric}: {failed.reason}. Trying it again, in case other code was at fault.")
        try:
            return self._attempt(metric, portable=portable)
        except DeviceLost as gone:
            self._lost = str(gone)
            self.retire()
            return failed

    def _open(self, metric: str) -> Worker:
        self._machine.settle()
        worker = self._worker = self._machine.worker_for(self._found)
        if worker is None:
            raise DeviceLost("error", "the driver no longer lists the device")
        command = {
            "open": self._found.place,
            "facts": self._facts.model_dump(exclude_none=True),
            "upcoming": [metric, *self._ahead] if self._build_ahead else [],
        }
        if problem := self._ask(worker, command).get("problem"):
            raise DeviceLost("error", f"the device does not open: {problem}")
        return worker

    def _ask(self, worker: Worker, command: Message) -> Message:
        worker.send(command)
        phase = "build"
        while True:
            patience = self._machine.patience_seconds if phase == "build" else self._timeout_seconds
            try:
                message = worker.receive(patience)
            except WorkerLost as lost:
                during = " while building" if phase == "build" and "run" in command else ""
                raise WorkerLost(lost.status, f"{lost}{during}") from lost
            if "beat" not in message:
                return message
            phase = message["beat"]


def _has_vendor_code(metric: str, facts: Device) -> bool:
    # Imported only after a failure, as it brings NumPy with it.
    from clbench_client.planning import variants

    return any(variant.optional for variant in variants(metric, facts))
