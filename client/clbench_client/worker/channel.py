"""The worker's side of the pipes to its parent."""

import json
import os
import threading
import time
from queue import SimpleQueue

from clbench_client.worker import Message

# Far below any deadline, and rare enough not to disturb a measurement.
BEAT_INTERVAL_SECONDS = 0.2


class Channel:
    def __init__(self) -> None:
        # Drivers print to standard output, so the conversation moves to private descriptors.
        self._in = os.fdopen(os.dup(0), "rb")
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._commands: SimpleQueue[Message] = SimpleQueue()
        self._phase: str | None = None
        self._last_beat = 0.0
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, **message: object) -> None:
        self._out.write(b"\n" + json.dumps(message).encode() + b"\n")
        self._out.flush()

    def receive(self) -> Message:
        self._phase = None
        return self._commands.get()

    def beat(self, phase: str) -> None:
        now = time.monotonic()
        if phase != self._phase or now - self._last_beat > BEAT_INTERVAL_SECONDS:
            self._phase, self._last_beat = phase, now
            self.send(beat=phase)

    def _listen(self) -> None:
        for line in self._in:
            self._commands.put(json.loads(line))
        # The parent is gone. A normal exit could hang in the driver.
        os._exit(0)
