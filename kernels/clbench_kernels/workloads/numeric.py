"""Floating-point workloads: particle physics, Fourier transforms and a matrix product."""

import math

import numpy as np

from clbench_kernels.source import vector, word_vector
from clbench_kernels.traits import Traits
from clbench_kernels.workloads.batch import Array, Stage, Workload, require_local

# Far above single precision's rounding on any profile, far below one missing term.
TOLERANCE = 1e-4
SOFTENING, TIME_STEP = 0.01, 0.125
TRANSFORMS = 16
SGEMM_ROWS = 8


def _random(*shape: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def _vector_stage(
    file: str, traits: Traits, items: int, width: int, shape: tuple[int, ...], **defines: object
) -> Stage:
    """A stage whose items each work on a vector of floats, `F`."""
    group = min(traits.native_group, items)
    defines |= word_vector(width) | {"F": vector("float", width), "BITS": f"as_uint{width}"}
    return Stage.of(file, group, items // group, shape, np.float32, **defines)


def particles(traits: Traits, side: int) -> Workload:
    count = 4 * side
    # Rows of x, y and z; the velocities along them; and the masses.
    state = _random(7, count)
    state[6] = (state[6] + 1.5) / count

    def reference() -> Array:
        place, speed, mass = state[:3], state[3:6].astype(np.float64), state[6]
        apart = place[:, None, :] - place[:, :, None]
        pull = mass * ((apart * apart).sum(axis=0) + np.float32(SOFTENING)) ** -1.5
        speed += TIME_STEP * np.einsum("cij,ij->ci", apart, pull)
        return np.concatenate([place + TIME_STEP * speed, speed])

    width = traits.native_words
    constants = {"COUNT": count, "SOFTENING": f"{SOFTENING}f", "TIME_STEP": f"{TIME_STEP}f"}
    stage = _vector_stage("particles", traits, count // width, width, (6, count), **constants)
    return Workload(f"{count} bodies", state, [stage], reference, count**2, tolerance=TOLERANCE)


def fft(traits: Traits, side: int) -> Workload:
    length = side * side // 64
    signal = _random(TRANSFORMS, length, 2)
    twiddles = np.exp(-2j * np.pi * np.arange(length) / length).astype(np.complex64)

    def reference() -> Array:
        spectrum = np.fft.fft(signal[..., 0].astype(np.float64) + 1j * signal[..., 1])
        return np.stack([spectrum.real, spectrum.imag], axis=-1)

    group = min(traits.native_group, length // 4)
    require_local(traits, 2 * signal[0].nbytes, group)
    stages = [Stage.of("fft", group, TRANSFORMS, signal.shape, np.float32, N=length)]
    work = TRANSFORMS * 5 * length * math.log2(length)
    return Workload(f"{length} points", signal, stages, reference, work, (twiddles,), TOLERANCE)


def sgemm(traits: Traits, side: int) -> Workload:
    # A is stored transposed, as BLAS allows, so both are read along their rows.
    both = _random(2, side, side)

    def reference() -> Array:
        return np.asarray(both[0].T.astype(np.float64) @ both[1])

    width = traits.native_words if traits.loops_over_vectors else 8
    items = side // SGEMM_ROWS * (side // width)
    stages = [_vector_stage("sgemm", traits, items, width, (side, side), SIDE=side)]
    return Workload(f"{side} x {side}", both, stages, reference, 2 * side**3, tolerance=TOLERANCE)
