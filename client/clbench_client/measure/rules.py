"""When to grow, stop warming up and stop sampling: pure functions of the times seen."""

from dataclasses import dataclass, replace

from clbench_schemas.report import relative_spread

# No launch may reach 100 ms, a fifth of the shortest known watchdog; this leaves room for noise.
MAX_SAMPLE_SECONDS = 0.04
# A sample lasts this many times the smallest one, which is nearly all launch overhead.
OVERHEAD_FACTOR = 100
# Small launches overstate the time per unit of work, so growing by this much never overshoots.
MAX_GROWTH = 16
# A sample this near the target is long enough.
NEAR_TARGET = 0.8
# A warm-up sample that beats the best before it by less than this shows a settled rate.
WARM_GAIN = 0.01
# Five samples outvote one stall.
FEWEST_SAMPLES, MIN_SAMPLES, MAX_SAMPLES = 3, 5, 64


@dataclass(frozen=True)
class Pace:
    sample_seconds: float
    # Warm-up lasts at least the first and, while the rate still rises, at most the second.
    warm_seconds: tuple[float, float]
    samples: int
    settled_spread: float
    budget_seconds: float

    def for_trial(self) -> "Pace":
        """Just enough to rank the variants."""
        return Pace(self.sample_seconds / 3, (0.0, 0.0), 2, float("inf"), 0.0)

    def for_curve(self) -> "Pace":
        return replace(self, samples=FEWEST_SAMPLES, budget_seconds=self.budget_seconds / 4)

    def for_waking(self) -> "Pace":
        """An idle device takes a while to raise its clocks, and may pause on the way."""
        return replace(self.for_trial(), warm_seconds=(0.1, 0.5))


GPU = Pace(0.008, (0.0, 0.1), samples=5, settled_spread=0.005, budget_seconds=0.1)
# A CPU's threads take longer to wake and to spread over the cores, and share them with the host.
CPU = Pace(0.012, (0.03, 0.1), samples=7, settled_spread=0.02, budget_seconds=0.2)


def target_seconds(wanted: float, shortest: float) -> float:
    return min(max(wanted, OVERHEAD_FACTOR * shortest), MAX_SAMPLE_SECONDS)


def next_size(size: int, seconds: float, target: float) -> int:
    """The size for the next sample: the same once it lasts long enough."""
    if seconds >= NEAR_TARGET * target:
        return size
    return int(size * min(MAX_GROWTH, target / max(seconds, 1e-9)))


def is_warm(seconds: list[float], pace: Pace) -> bool:
    least, most = pace.warm_seconds
    if sum(seconds) >= most:
        return True
    settled = len(seconds) > 1 and seconds[-1] > (1 - WARM_GAIN) * min(seconds[:-1])
    return settled and sum(seconds) >= least


def stop_reason(seconds: list[float], pace: Pace) -> str | None:
    """Why sampling ends here, or None to go on. Some noise never settles."""
    if len(seconds) >= pace.samples and relative_spread(seconds) <= pace.settled_spread:
        return "settled"
    # By the fastest, so that one stall does not use up the budget that would outvote it.
    spent = len(seconds) * min(seconds)
    out_of_budget = spent >= pace.budget_seconds or len(seconds) >= MAX_SAMPLES
    # A sample that cannot be made short, such as a build, gets fewer.
    least = FEWEST_SAMPLES if min(seconds) > 2 * MAX_SAMPLE_SECONDS else MIN_SAMPLES
    return "budget" if out_of_budget and len(seconds) >= min(least, pace.samples) else None
