"""The one measuring loop: grow from tiny, warm up, sample, check."""

import time
from dataclasses import dataclass

from clbench_client.measure import rules
from clbench_kernels.job import Job
from clbench_kernels.rig import WrongResultError

# No device does this many rounds in a few milliseconds.
IMPOSSIBLE_SIZE = 1 << 36


@dataclass(frozen=True)
class Samples:
    work: float
    seconds: list[float]
    stop: str


class Sampler:
    """Remembers a job's size, so that the winner of a trial goes on from where it was."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._size = 1
        self._shortest = float("inf")

    def measure(self, pace: rules.Pace) -> Samples:
        """Return samples of equal work, all of them proven, or raise."""
        warming: list[float] = []
        samples: list[float] = []
        while True:
            work = self.job.prepare(self._size)
            started = time.perf_counter()
            self.job.run()
            elapsed = time.perf_counter() - started
            seconds = self.job.collect(elapsed)
            if self._grow(elapsed, pace):
                # Also after sampling has begun: what looked long enough may have been a stall.
                warming, samples = [], []
            elif not rules.is_warm(warming, pace):
                warming.append(elapsed)
            else:
                samples.append(seconds)
                if stop := rules.stop_reason(samples, pace):
                    self.job.check()
                    return Samples(work, samples, stop)

    def _grow(self, elapsed: float, pace: rules.Pace) -> bool:
        self._shortest = min(self._shortest, elapsed)
        wanted = max(pace.sample_seconds, self.job.min_seconds)
        size = rules.next_size(self._size, elapsed, rules.target_seconds(wanted, self._shortest))
        size = min(size, self.job.max_size or size)
        if size >= IMPOSSIBLE_SIZE:
            raise WrongResultError("the time does not grow with the work")
        grew, self._size = size > self._size, size
        return grew
