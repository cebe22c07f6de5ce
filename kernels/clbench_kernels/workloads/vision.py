"""Workloads whose stages feed each other: histogram equalisation and a detection cascade."""

import numpy as np

from clbench_kernels.traits import Traits
from clbench_kernels.workloads.batch import Array, Stage, Workload, require_local
from clbench_kernels.workloads.images import picture, pixel_stage

LEVELS = 256
COUNTED_ROWS = 32
WINDOW = 24
CASCADE_STAGES, STAGE_FEATURES = 8, 4


def histogram_equalisation(traits: Traits, side: int) -> Workload:
    image, bands, group = picture(side), side // COUNTED_ROWS, min(traits.native_group, side)
    require_local(traits, 4 * LEVELS, group)

    def reference() -> Array:
        at_most = np.cumsum(np.bincount(image.ravel(), minlength=LEVELS))
        return np.asarray((at_most * (LEVELS - 1) // image.size)[image])

    sizes = {"SIDE": side, "BANDS": bands, "ROWS": COUNTED_ROWS}
    stages = [
        Stage.of("histogram", group, bands, (bands, LEVELS), np.uint32, COUNT=1, **sizes),
        Stage.of("histogram", group, 1, (LEVELS,), np.uint8, TABLE=1, **sizes),
        Stage.of("histogram", group, bands, (side, side), np.uint8, **sizes),
    ]
    return Workload("8-bit grey", image, stages, reference, side * side)


def _features() -> Array:
    """Pairs of equal boxes: the first's x and y, the second's, then their width and height."""
    rng = np.random.default_rng(0)
    count = CASCADE_STAGES * STAGE_FEATURES
    corners, sizes = rng.integers(0, WINDOW - 8, (count, 4)), rng.integers(3, 9, (count, 2))
    return np.column_stack([corners, sizes]).astype(np.int32)


def cascade(traits: Traits, side: int) -> Workload:
    image, features, places = picture(side), _features(), side - WINDOW

    def reference() -> Array:
        integral = image.cumsum(0, np.int32).cumsum(1, np.int32)

        def box(x: int, y: int, width: int, height: int) -> Array:
            top, bottom = integral[y:][:places], integral[y + height :][:places]
            strip: Array = bottom - top
            return np.asarray(strip[:, x + width :][:, :places] - strip[:, x:][:, :places])

        brighter = [box(x, y, w, h) > box(u, v, w, h) for x, y, u, v, w, h in features]
        votes = np.reshape(brighter, (CASCADE_STAGES, STAGE_FEATURES, places, places)).sum(axis=1)
        passed = np.logical_and.accumulate(2 * votes >= STAGE_FEATURES).sum(axis=0)
        return np.pad(passed, (0, WINDOW))

    shape, group = (side, side), min(traits.native_group, side)
    sizes = {"WINDOW": WINDOW, "STAGES": CASCADE_STAGES, "FEATURES": STAGE_FEATURES}
    stages = [
        Stage.of("cascade", group, 1, shape, np.int32, SIDE=side, DOWN=1),
        Stage.of("cascade", group, 1, shape, np.int32, SIDE=side, ACROSS=1),
        pixel_stage("cascade", traits, shape, np.uint8, **sizes),
    ]
    name = f"{CASCADE_STAGES} stages of {STAGE_FEATURES} features"
    return Workload(name, image, stages, reference, side * side, tables=(features,))
