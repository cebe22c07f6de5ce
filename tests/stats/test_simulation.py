"""The simulation's targets, at a size that takes a few seconds."""

import random

from benchmarks import simulation


def test_every_target_is_met(database):
    rng = random.Random(1)
    outcomes = [
        *simulation.outliers(database, rng, cohorts=2),
        *simulation.losses(database, rng, listings=5),
        *simulation.no_change(database, rng, listings=4),
        *simulation.one_vote(database, rng),
    ]
    assert [str(outcome) for outcome in outcomes if not outcome.is_met] == []
