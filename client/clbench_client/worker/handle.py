"""The parent's side of a worker: start it, hear from it within a deadline, kill it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Literal

from clbench_client.drivers import Driver, pyopencl_folder
from clbench_client.show.console import tell
from clbench_client.worker import Message

# Silence is counted in ticks, not by the clock, so a suspended run is not taken for a hang.
# Short waits also let Ctrl-C through on Windows.
TICK_SECONDS = 0.1
# After this long a volunteer wonders whether anything is happening.
SLOW_TICKS = 50
# A process stuck inside a kernel driver may never die; do not wait for it longer than this.
REAP_SECONDS = 1.0
LOG_TAIL_BYTES = 64 * 1024

ENVIRONMENT = {
    "PYOPENCL_NO_CACHE": "1",
    # NumPy's idle threads would compete with a CPU device.
    "OPENBLAS_NUM_THREADS": "1",
    # Imports would add this and PYOPENCL_HOME while the starting driver reads the environment.
    "OPENBLAS_MAIN_FREE": "1",
}


class WorkerLost(Exception):
    """The worker died or fell silent. It has been killed."""

    def __init__(self, status: Literal["timeout", "crashed"], reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Worker:
    def __init__(self, driver: Driver, skip_platforms: Collection[int] = ()) -> None:
        self.driver = driver
        self.skip_platforms = frozenset(skip_platforms)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the worker
        self._messages: SimpleQueue[Message | None] = SimpleQueue()
        self.killed = False
        self._process = subprocess.Popen(
            # -P: a numpy.py in the current folder is not ours to run.
            [sys.executable, "-P", "-m", "clbench_client.worker", *map(str, skip_platforms)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**driver.environment(), **ENVIRONMENT, "PYOPENCL_HOME": str(pyopencl_folder())},
            # Its own group: Ctrl-C reaches only the parent, and a kill takes compilers with it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: Message) -> None:
        assert self._process.stdin
        # If it has died, the next receive says how.
        with suppress(OSError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, patience_seconds: float, if_slow: str | None = None) -> Message:
        for tick in range(max(1, round(patience_seconds / TICK_SECONDS))):
            if if_slow and tick == SLOW_TICKS:
                tell(if_slow)
            try:
                message = self._messages.get(timeout=TICK_SECONDS)
            except Empty:
                continue
            if message is None:
                raise WorkerLost("crashed", self._cause_of_death())
            return message
        self.kill()
        self.reap()
        raise WorkerLost("timeout", f"no answer from the driver for {patience_seconds:.3g} s")

    def kill(self) -> None:
        """Returns at once: a driver's teardown can take longer than the measuring did."""
        if self.killed:
            return
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self.killed = True
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def reap(self, seconds: float = REAP_SECONDS) -> int | None:
        """Wait briefly for the process to go, and return its exit code."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def output(self) -> str:
        """The end of what the driver printed. It may hold paths, so it is never sent."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
        return self._log.read().decode(errors="replace")

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                # Whatever Python's start-up printed comes first, and is not ours.
                with suppress(ValueError):
                    if isinstance(message := json.loads(line), dict):
                        self._messages.put(message)
        self._messages.put(None)

    def _cause_of_death(self) -> str:
        code = self.reap()
        self.kill()
        if code is None:
            return "the worker stopped answering"
        if code < 0:
            return f"the worker died: {signal.strsignal(-code) or 'signal'} ({-code})"
        # Windows reports faults as codes such as 0xc0000005.
        return f"the worker exited with code {hex(code) if code > 255 else code}"
