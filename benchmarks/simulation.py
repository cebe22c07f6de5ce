"""How often the statistics are right, on invented results whose truth is known.

Every report goes through the real store, and every answer comes from the real listings.
Run `python -m benchmarks.simulation`. It exits with 1 if a target is missed.
"""

import math
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import UUID

import typer

from clbench_aggregator import connect
from clbench_aggregator.connection import Connection
from clbench_aggregator.store.entry import uploaded
from clbench_aggregator.stored import Stored
from clbench_schemas.catalogue import GROUPS
from clbench_schemas.report import Report

# Standard deviations of the logarithm: between machines, and between one machine's runs.
SPREAD = 0.03
RUN_NOISE = 0.01
COHORT_SIZES = (5, 6, 8, 12, 20, 50, 100)
# The nearest factors are the hardest to flag, so half of what is planted has them.
PLANTED_FACTORS = (1.5, 0.6, 1.5, 0.6, 2, 0.5, 10, 0.1)
LOSS = 0.05
# Rates in billions a second, so that one sample of one second gives any value.
METRICS = [*GROUPS["compute"], *GROUPS["matrix"], *GROUPS["memory"], *GROUPS["stream"]]
TYPICAL = 100.0


class Outcome(NamedTuple):
    what: str
    count: int
    out_of: int
    least: float = 0.0
    most: float = 1.0

    @property
    def is_met(self) -> bool:
        return self.least <= self.count / self.out_of <= self.most

    def __str__(self) -> str:
        target = f"<= {self.most:.1%}" if self.most < 1 else f">= {self.least:.0%}"
        share = f"{self.count / self.out_of:.2%} ({self.count:,} of {self.out_of:,})"
        return f"{self.what:<52}{share:<30}{target:<9}{'' if self.is_met else 'MISSED'}".rstrip()


def run(
    rng: random.Random, model: str, version: int, machine: int, values: dict[str, float]
) -> Stored:
    report = Report.model_validate(
        {
            "schema_version": 1,
            "suite_version": 1,
            "report_id": UUID(int=rng.getrandbits(128)),
            "measured_at": "2027-01-02T15:00:00Z",
            "host": {"os": "linux", "arch": "x86_64"},
            "device": {
                "name": model,
                "type": "gpu",
                "platform": "NVIDIA CUDA",
                "driver_version": f"550.{version}",
            },
            "results": [
                {"metric": metric, "status": "ok", "work": value * 1e9, "seconds": [1.0]}
                for metric, value in values.items()
            ],
        }
    )
    return uploaded(report, f"{model} {machine}")


def machine_speeds(rng: random.Random, metrics: list[str]) -> dict[str, float]:
    return {metric: TYPICAL * rng.lognormvariate(0, SPREAD) for metric in metrics}


def with_noise(rng: random.Random, speeds: dict[str, float]) -> dict[str, float]:
    return {metric: speed * rng.lognormvariate(0, RUN_NOISE) for metric, speed in speeds.items()}


def outliers(db: Connection, rng: random.Random, cohorts: int) -> Iterator[Outcome]:
    """A tenth of each cohort, and at least one result, is planted; every other cohort is clean."""
    planted: set[tuple[str, str]] = set()
    reports = []
    for size in COHORT_SIZES:
        for cohort in range(cohorts):
            machines = [machine_speeds(rng, METRICS) for _ in range(size)]
            chosen = {
                m: rng.sample(range(size), max(size // 10, 1) * (cohort % 2)) for m in METRICS
            }
            for machine, values in enumerate(machines):
                false = [metric for metric in METRICS if machine in chosen[metric]]
                values |= {metric: values[metric] * rng.choice(PLANTED_FACTORS) for metric in false}
                reports.append(run(rng, f"Flags {size}x{cohort}", 1, machine, values))
                planted |= {(str(reports[-1].record.report_id), metric) for metric in false}
    db.add_imports(reports)
    flagged = {(row["report_id"], row["metric"]) for row in db.outliers(search="Flags")}
    honest = len(reports) * len(METRICS) - len(planted)
    yield Outcome("planted results flagged", len(flagged & planted), len(planted), least=0.99)
    yield Outcome("honest results flagged", len(flagged - planted), honest, most=0.005)


def losses(db: Connection, rng: random.Random, listings: int) -> Iterator[Outcome]:
    """Each listing has 200 comparisons of six paired machines, and 20 of them hold a loss."""
    truths, reports = [], []
    for listing in range(listings):
        models = [f"Loss{listing}x {n}" for n in range(200 // len(METRICS))]
        slower = set(rng.sample([(model, metric) for model in models for metric in METRICS], 20))
        truths.append(slower)
        for model in models:
            for machine in range(6):
                speeds = machine_speeds(rng, METRICS)
                after = {m: s * (1 - LOSS * ((model, m) in slower)) for m, s in speeds.items()}
                reports.append(run(rng, model, 9, machine, with_noise(rng, speeds)))
                reports.append(run(rng, model, 10, machine, with_noise(rng, after)))
    db.add_imports(reports)
    true = alarms = covered = 0
    for listing, slower in enumerate(truths):
        found = db.regressions(search=f"Loss{listing}x")
        right = [row for row in found if (row["model"], row["metric"]) in slower]
        true, alarms = true + len(right), alarms + len(found)
        covered += sum(row["low"] <= -LOSS <= row["high"] for row in right)
    yield Outcome("5% losses found", true, 20 * listings, least=0.9)
    yield Outcome("alarms beside them that are false", alarms - true, alarms, most=0.05)
    yield Outcome("their 95% intervals that hold the truth", covered, true, least=0.9)


def no_change(db: Connection, rng: random.Random, listings: int) -> Iterator[Outcome]:
    """Each listing has 200 comparisons: of separate machines, of the same, or of some of each."""

    def reports() -> Iterator[Stored]:
        for listing in range(listings):
            for n, share_kept in enumerate((0, 0, 0.3, 1)):
                size = round(math.exp(rng.uniform(math.log(5), math.log(100))))
                stayers = [machine_speeds(rng, METRICS) for _ in range(round(size * share_kept))]
                for version in (9, 10, 11):
                    for place in range(size):
                        stays = place < len(stayers)
                        speeds = stayers[place] if stays else machine_speeds(rng, METRICS)
                        machine = place if stays else version * 1000 + place
                        model = f"Same{listing}x {n}"
                        yield run(rng, model, version, machine, with_noise(rng, speeds))

    db.add_imports(reports())
    alarmed = sum(bool(db.regressions(search=f"Same{n}x")) for n in range(listings))
    yield Outcome("listings with no true change that hold an alarm", alarmed, listings, most=0.05)


def one_vote(db: Connection, rng: random.Random) -> Iterator[Outcome]:
    """Four machines run once. A fifth, a little faster, runs 1,000 times."""
    values = [(machine, 98.0 + machine) for machine in range(4)] + [(4, 110.0)] * 1000
    db.add_imports(run(rng, "Votes", 1, machine, {"fp32": value}) for machine, value in values)
    [row] = db.leaderboard(search="Votes")
    assert row["runs"] == len(values)
    assert math.isclose(row["median"], 100)
    yield Outcome(
        "votes from 1,000 uploads of one machine", row["machines"] - 4, 1000, 0.001, 0.001
    )


def main(seed: int = 1, cohorts: int = 40, listings: int = 200) -> None:
    rng, missed = random.Random(seed), False
    with TemporaryDirectory() as folder, connect(Path(folder, "simulation.duckdb")) as db:
        for trial in (
            outliers(db, rng, cohorts),
            losses(db, rng, max(listings // 4, 1)),
            no_change(db, rng, listings),
            one_vote(db, rng),
        ):
            for outcome in trial:
                print(outcome, flush=True)
                missed |= not outcome.is_met
    sys.exit(missed)


if __name__ == "__main__":
    typer.run(main)
