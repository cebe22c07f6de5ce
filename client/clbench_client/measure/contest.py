"""From a metric's variants to its result: try each, measure the best, and say who failed."""

from collections.abc import Callable
from dataclasses import dataclass

import pyopencl as cl

from clbench_client.measure.loop import Sampler, Samples
from clbench_client.measure.programs import BuildError
from clbench_client.measure.rules import Pace
from clbench_client.worker.reasons import brief
from clbench_kernels.job import Variant
from clbench_kernels.rig import UnsupportedError, WrongResultError
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import MAX_TEXT, Point, Result, Status

FAILURES = (UnsupportedError, WrongResultError, BuildError, cl.Error, MemoryError)


@dataclass(frozen=True)
class Failure:
    status: Status
    reason: str

    @classmethod
    def of(cls, error: Exception, variant: Variant | None = None) -> "Failure":
        if isinstance(error, UnsupportedError):
            return cls("unsupported", str(error))
        status: Status = "error"
        if isinstance(error, cl.Error):
            reason = brief(error)
        elif isinstance(error, MemoryError):
            reason = "the host is out of memory"
        else:
            reason = str(error)
            if isinstance(error, BuildError | WrongResultError):
                status = "build_failed" if isinstance(error, BuildError) else "wrong_result"
        if variant is None:
            return cls(status, reason)
        return cls("unsupported" if variant.optional else status, f"{variant.name}: {reason}")

    def result(self, metric: str) -> Result:
        return Result(metric=metric, status=self.status, reason=self.reason[:MAX_TEXT])


def _rounded(samples: Samples) -> list[float]:
    # No host clock resolves less than a nanosecond.
    return [max(round(seconds, 9), 1e-9) for seconds in samples.seconds]


class Contest:
    def __init__(self, metric: str, pace: Pace, start: Callable[[Variant], Sampler]) -> None:
        self._metric, self._pace, self._start = metric, pace, start
        self._failures: list[Failure] = []

    def _attempt(
        self, variant: Variant, pace: Pace, sampler: Sampler | None = None
    ) -> tuple[Sampler, Samples] | None:
        try:
            sampler = sampler or self._start(variant)
            return sampler, sampler.measure(pace)
        except FAILURES as error:
            self._failures.append(Failure.of(error, variant))
            return None

    def _wrong(self) -> Failure | None:
        """A driver that computes one portable form wrongly gets no score from another."""
        return next((f for f in self._failures if f.status == "wrong_result"), None)

    def _fault(self) -> Failure | None:
        return self._wrong() or next((f for f in self._failures if f.status != "unsupported"), None)

    def _failed(self) -> Result:
        return (self._fault() or self._failures[0]).result(self._metric)

    def _note(self) -> str | None:
        return fault.reason[:MAX_TEXT] if (fault := self._fault()) else None

    def best(self, variants: list[Variant]) -> Result:
        rivals, fallbacks = ([v for v in variants if v.fallback is kind] for kind in (False, True))
        return self._winner(rivals) or self._winner(fallbacks) or self._failed()

    def _winner(self, variants: list[Variant]) -> Result | None:
        ranked: list[tuple[float, Variant, Sampler | None]] = []
        tried = {}
        for variant in variants:
            if len(variants) == 1:
                ranked.append((0.0, variant, None))
            elif not self._wrong() and (trial := self._attempt(variant, self._pace.for_trial())):
                work, seconds = trial[1].work, min(trial[1].seconds)
                ranked.append((work / seconds, variant, trial[0]))
                tried[variant.name] = float(f"{METRICS[self._metric].value(work, seconds):.5g}")
        for _, variant, sampler in sorted(ranked, key=lambda entry: -entry[0]):
            if not self._wrong() and (final := self._attempt(variant, self._pace, sampler)):
                return Result(
                    metric=self._metric,
                    status="ok",
                    reason=self._note(),
                    work=final[1].work,
                    seconds=_rounded(final[1]),
                    stop=final[1].stop,
                    variant=variant.name,
                    tried=tried or None,
                    size_bytes=final[0].job.size_bytes,
                )
        return None

    def curve(self, variants: list[Variant]) -> Result:
        points = []
        for variant in variants:
            if not self._wrong() and (found := self._attempt(variant, self._pace.for_curve())):
                points.append(Point(x=variant.x, work=found[1].work, seconds=_rounded(found[1])))
        if self._wrong() or not points:
            return self._failed()
        return Result(
            metric=self._metric,
            status="ok",
            reason=self._note(),
            points=points,
            variant=variants[0].name,
        )
