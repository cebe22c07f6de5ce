"""Image filters. Each input has a margin as wide as the filter's reach, so no edge is special."""

from collections.abc import Iterator

import numpy as np

from clbench_kernels.traits import Traits
from clbench_kernels.workloads.batch import ROWS, Array, Stage, Workload

BLUR_REACH = LENS_REACH = 4
BINOMIAL = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1])
RAW_MAX = 4095
FOCUS = 96


def picture(side: int, channels: int = 1, top: int = 255) -> Array:
    """Smooth shapes with grain, so that branches and histograms behave as on a photograph."""
    rng = np.random.default_rng(0)
    y, x = np.ogrid[:side, :side]
    planes = [np.sin(x / (11 + 4 * c) + c) * np.cos(y / (17 - 3 * c)) for c in range(channels)]
    levels = 0.45 + 0.3 * np.stack(planes, -1) + 0.1 * rng.random((side, side, channels))
    return np.asarray(np.squeeze(levels * top), np.uint8 if top < 256 else np.uint16)


def _neighbours(image: Array, rows: int, columns: int) -> Iterator[tuple[int, int, Array]]:
    height, width = image.shape[0] - rows + 1, image.shape[1] - columns + 1
    for dy, dx in np.ndindex(rows, columns):
        yield dy, dx, image[dy : dy + height, dx : dx + width]


def correlate(image: Array, weights: Array) -> Array:
    parts = _neighbours(image.astype(np.int32), *weights.shape)
    return np.asarray(sum(int(weights[y, x]) * part for y, x, part in parts if weights[y, x]))


def pixel_stage(
    file: str,
    traits: Traits,
    shape: tuple[int, ...],
    dtype: type[np.generic],
    **defines: object,
) -> Stage:
    height, side = shape[:2]
    group = min(traits.native_group, side)
    return Stage.of(file, group, height // ROWS, shape, dtype, SIDE=side, **defines)


def sobel(traits: Traits, side: int) -> Workload:
    image, across = picture(side + 2), np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])

    def reference() -> Array:
        edges = abs(correlate(image, across)) + abs(correlate(image, across.T))
        return np.asarray(np.minimum(edges, 255))

    stages = [pixel_stage("sobel", traits, (side, side), np.uint8)]
    return Workload("3 x 3, 8-bit grey", image, stages, reference, side * side)


def gaussian_blur(traits: Traits, side: int) -> Workload:
    image = picture(side + 2 * BLUR_REACH, channels=4)

    def reference() -> Array:
        both_ways = correlate(correlate(image, BINOMIAL[None, :]), BINOMIAL[:, None])
        return np.asarray((both_ways + 32768) >> 16)

    stages = [
        pixel_stage("blur", traits, (len(image), side, 4), np.uint16, ACROSS=1),
        pixel_stage("blur", traits, (side, side, 4), np.uint8),
    ]
    return Workload("9 x 9, 8-bit RGBA", image, stages, reference, side * side)


def demosaic(traits: Traits, side: int) -> Workload:
    raw = picture(side + 4, top=RAW_MAX)

    def mirrored(corner: list[list[int]]) -> Array:
        return np.pad(np.array(corner), (0, 2), mode="reflect")

    def reference() -> Array:
        # Malvar, He and Cutler's gradient-corrected filters, in sixteenths.
        green = mirrored([[0, 0, -2], [0, 0, 4], [-2, 4, 8]])
        in_row = mirrored([[0, 0, 1], [0, -2, 0], [-2, 8, 10]])
        diagonal = mirrored([[0, 0, -3], [0, 4, 0], [-3, 0, 12]])
        own = mirrored([[0, 0, 0], [0, 0, 0], [0, 0, 16]])
        sites = {
            (0, 0): (own, green, diagonal),
            (0, 1): (in_row, own, in_row.T),
            (1, 0): (in_row.T, own, in_row),
            (1, 1): (diagonal, green, own),
        }
        colour = np.zeros((side, side, 4), np.int32)
        for (y, x), filters in sites.items():
            for channel, weights in enumerate(filters):
                colour[y::2, x::2, channel] = correlate(raw, weights)[y::2, x::2]
        return np.clip(colour, 0, 16 * RAW_MAX) >> 4

    stages = [pixel_stage("demosaic", traits, (side, side, 4), np.uint16, RAW_MAX=RAW_MAX)]
    return Workload("5 x 5, 12-bit RGGB", raw, stages, reference, side * side)


def depth_of_field(traits: Traits, side: int) -> Workload:
    # The fourth channel is depth.
    image, span = picture(side + 2 * LENS_REACH, channels=4), 2 * LENS_REACH + 1

    def reference() -> Array:
        colour = np.concatenate([image[..., :3], np.ones_like(image[..., 3:])], axis=-1)
        radius_squared = ((image[..., 3:] - np.float32(FOCUS)) / 32) ** 2
        total = np.zeros((side, side, 4), np.float32)
        both = zip(
            _neighbours(colour, span, span), _neighbours(radius_squared, span, span), strict=True
        )
        for (dy, dx, part), (_, _, disc) in both:
            distance_squared = (dy - LENS_REACH) ** 2 + (dx - LENS_REACH) ** 2
            total += part * np.clip(disc + (1 - distance_squared), 0, 1)
        return total / total[..., 3:]

    stage = pixel_stage("lens", traits, (side, side, 4), np.float32, REACH=LENS_REACH, FOCUS=FOCUS)
    return Workload("9 x 9, RGB and depth", image, [stage], reference, side * side, tolerance=1e-4)
