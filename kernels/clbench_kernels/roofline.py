"""The roofline: the multiply-add kernel, reading memory at a falling rate per operation."""

from dataclasses import replace
from functools import partial

import numpy as np

from clbench_kernels.arithmetic import ArithmeticJob, Form
from clbench_kernels.arrays import Arrays, shared_arrays
from clbench_kernels.compute import forms
from clbench_kernels.job import Shape, Variant
from clbench_kernels.proof import Ring
from clbench_kernels.rig import Rig, Words
from clbench_kernels.source import Kernel, each, vector
from clbench_kernels.traits import Traits

# Steps and loads per round: from a third of an operation per byte, about doubling at each point.
GPU_LADDER = ((1, 4), (3, 4), (7, 4), (15, 4), (15, 2), (15, 1), (31, 1), (63, 1))
CPU_LADDER = ((1, 16), (3, 16), (7, 16), (7, 8), (7, 4), (7, 2), (7, 1), (15, 1))
# Groups stay short, so that together they read the buffer in order and share nothing in a cache.
GPU_ROUNDS, CPU_ROUNDS = 17, 255


class RooflineJob(ArithmeticJob):
    def __init__(self, form: Form, kernel: Kernel, tile_bytes: int, rig: Rig) -> None:
        arrays = shared_arrays(rig)
        tiles = arrays.size_bytes // tile_bytes
        rounds = CPU_ROUNDS if rig.traits.loops_over_vectors else GPU_ROUNDS
        shape = Shape(max(tiles // rounds, 1), rounds, rounds)
        super().__init__(rig, form, kernel, shape, (arrays.buffers[0], tiles - 1))
        self._ring = Ring(tile_bytes // 4, tiles)
        self.size_bytes = arrays.size_bytes

    def recorded(self, groups: int, first: int, rounds: int) -> Words:
        chains = np.array(super().recorded(groups, first, rounds), np.uint32)
        return self._ring.sums(groups, first, rounds) + chains


def points(metric: str, traits: Traits) -> list[Variant]:
    base, words = forms(metric.removeprefix("roofline_"), traits)[0], traits.native_words
    found = []
    for steps, loads in CPU_LADDER if traits.loops_over_vectors else GPU_LADDER:
        form = replace(base, steps=steps)
        kernel = form.kernel(
            {
                "LOADS": loads,
                "EACH_LOAD(DO)": each(loads),
                "STREAM": vector("uint", words),
                "STREAM_FOLD": f"FOLD{words}",
            }
        )
        tile_bytes = 4 * words * loads * form.group
        start = partial(RooflineJob, form, kernel, tile_bytes)
        kernels = (*Arrays.kernels(traits), kernel)
        intensity = form.round_ops / tile_bytes
        found.append(Variant(form.name, kernels, start, form.operator.optional, x=intensity))
    return found
