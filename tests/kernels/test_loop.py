"""The measuring loop, on made-up devices with a made-up clock."""

from types import SimpleNamespace

import pytest

from clbench_client.measure import loop, rules
from clbench_client.measure.rules import GPU, is_warm, stop_reason
from clbench_kernels.job import Job
from clbench_kernels.rig import WrongResultError


class Timed(Job):
    def __init__(self, seconds_for):
        self.seconds_for, self.now, self.launches = seconds_for, 0.0, []

    def prepare(self, size):
        self.size = size
        return size

    def run(self):
        self.launches.append(self.seconds_for(self.size, self))
        self.now += self.launches[-1]

    def check(self):
        self.checked_after = len(self.launches)


@pytest.fixture
def measure(monkeypatch):
    def measure(seconds_for):
        job = Timed(seconds_for)
        monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: job.now))
        samples = loop.Sampler(job).measure(rules.GPU)
        assert job.checked_after == len(job.launches)
        return samples, job

    return measure


@pytest.mark.parametrize("overhead", [2e-5, 1e-3])
@pytest.mark.parametrize("unit_seconds", [1e-9, 1e-6, 1e-3])
def test_no_launch_is_long_and_overhead_is_small(measure, unit_seconds, overhead):
    samples, job = measure(lambda size, _: overhead + size * unit_seconds)
    assert max(job.launches) < 0.05
    assert samples.seconds[0] / samples.work == pytest.approx(unit_seconds, rel=0.04)
    assert samples.stop == "settled"


def test_samples_wait_for_the_clocks_to_rise(measure):
    samples, _ = measure(lambda size, job: size * 1e-7 * max(1, 1.2 - 4 * job.now))
    assert max(samples.seconds) / samples.work == pytest.approx(1e-7, rel=0.01)


def test_a_slow_first_launch_does_not_stop_the_growth(measure):
    samples, _ = measure(lambda size, job: 2e-5 + size * 1e-7 + 2.0 * (not job.launches))
    assert samples.work > 50_000


def test_time_that_ignores_the_work_earns_nothing(measure):
    with pytest.raises(WrongResultError, match="does not grow"):
        measure(lambda size, _: 2e-5)


def test_noise_ends_at_the_budget(measure):
    samples, _ = measure(lambda size, job: size * 1e-7 * (1 + len(job.launches) % 3 / 10))
    assert samples.stop == "budget"


def test_stopping():
    assert stop_reason([0.008] * 4, GPU) is None
    assert stop_reason([0.008] * 5, GPU) == "settled"
    assert stop_reason([0.008, 0.5, 0.008], GPU) is None
    assert stop_reason([0.008, 0.5, 0.008, 0.008, 0.008], GPU) == "settled"
    assert stop_reason([0.1, 0.2, 0.3], GPU) == "budget"


def test_warming():
    assert not is_warm([0.010, 0.009], GPU)
    assert is_warm([0.010, 0.009, 0.009], GPU)
