"""The matrix metrics: NVIDIA's `mma.sync`, and `wgmma` on Hopper, through inline PTX."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from clbench_kernels.job import LoopJob, Shape, Variant
from clbench_kernels.proof import MODULUS, cyclic_sum, fold
from clbench_kernels.rig import Rig, UnsupportedError
from clbench_kernels.source import Kernel, Recipe, each, instantiate
from clbench_kernels.traits import Traits

GROUP, WARP, WARP_ROWS = 256, 32, 16
ROWS = GROUP // WARP * WARP_ROWS
LINE_BYTES = 32
STEPS = 16
COLUMNS = 64
HOPPER = (9, 0)
# The OpenCL compiler cannot target sm_90a, so those instructions pass through it as comments.
HOPPER_ONLY = "//sm_90a "


@dataclass(frozen=True)
class Element:
    ptx: str
    dtype: type[np.unsignedinteger]
    # The bits of 1 and of -1.
    plus: int
    minus: int
    capability: tuple[int, int]
    # What follows wgmma's operands: accumulate, and neither negate nor transpose.
    wgmma_flags: str
    is_float: bool = True

    @property
    def depth(self) -> int:
        return LINE_BYTES // np.dtype(self.dtype).itemsize

    @property
    def sum_ptx(self) -> str:
        return "f32" if self.is_float else "s32"

    def sums(self, indices: range) -> str:
        """Accumulators as operands of an asm statement."""
        return ", ".join(f'"+{"f" if self.is_float else "r"}"(d[{i}])' for i in indices)


ELEMENTS = {
    "matrix_fp16": Element("f16", np.uint16, 0x3C00, 0xBC00, (8, 0), "1, 1, 1, 0"),
    "matrix_bf16": Element("bf16", np.uint16, 0x3F80, 0xBF80, (8, 0), "1, 1, 1, 0"),
    "matrix_fp8": Element("e4m3", np.uint8, 0x38, 0xB8, (8, 9), "1, 1, 1"),
    "matrix_int8": Element("s8", np.uint8, 0x01, 0xFF, (8, 0), "1", is_float=False),
}
_A = ", ".join(f'"r"(a[{j}])' for j in range(4))


def _registers(indices: range) -> str:
    return "{" + ", ".join(f"%{index}" for index in indices) + "}"


def _kernel(element: Element, defines: dict[str, object], hopper: bool) -> Kernel:
    shared: dict[str, object] = {
        "COLUMNS": COLUMNS,
        "SUM": "float" if element.is_float else "int",
        "EACH_SUM(DO)": each(COLUMNS // 2),
    }
    return instantiate(
        "matrix.cl", GROUP, shared | defines, Recipe(rewrite=for_hopper if hopper else None)
    )


def _mma(element: Element) -> Kernel:
    types = f"{element.sum_ptx}.{element.ptx}.{element.ptx}.{element.sum_ptx}"
    d, a, b = _registers(range(4)), _registers(range(4, 8)), _registers(range(8, 10))
    instruction = f"mma.sync.aligned.m16n8k{element.depth}.row.col.{types} {d}, {a}, {b}, {d};"
    step = " ".join(
        f'__asm__ volatile("{instruction}" : {element.sums(range(4 * tile, 4 * tile + 4))}'
        f' : {_A}, "r"(b[{2 * tile}]), "r"(b[{2 * tile + 1}]));'
        for tile in range(COLUMNS // 8)
    )
    defines: dict[str, object] = {
        "EACH_B(DO)": each(COLUMNS // 4),
        "ROUND": f'_Pragma("unroll 2") for (uint step = 0; step < {STEPS}; step++) {{ {step} }}',
    }
    return _kernel(element, defines, hopper=False)


def _wgmma(element: Element) -> Kernel:
    sums = COLUMNS // 2
    product = (
        f"wgmma.mma_async.sync.aligned.m64n{COLUMNS}k{element.depth}"
        f".{element.sum_ptx}.{element.ptx}.{element.ptx} {_registers(range(sums))},"
        f" {_registers(range(sums, sums + 4))}, %{sums + 4}, {element.wgmma_flags};"
    )
    lines = [
        "wgmma.fence.sync.aligned;",
        *[product] * STEPS,
        "wgmma.commit_group.sync.aligned;",
        "wgmma.wait_group.sync.aligned 0;",
    ]
    # One statement, so that the compiler cannot touch the sums while they are in flight.
    ptx = " ".join(f'"{HOPPER_ONLY}{line}\\n"' for line in lines)
    statement = f'__asm__ volatile({ptx} : {element.sums(range(sums))} : {_A}, "l"(descriptor));'
    return _kernel(element, {"WGMMA": 1, "ROUND": statement}, hopper=True)


def for_hopper(ptx: bytes) -> bytes:
    """NVIDIA's program binaries are PTX text, and the driver loads any target the chip has."""
    return re.sub(rb"\.target sm_90\b", b".target sm_90a", ptx).replace(HOPPER_ONLY.encode(), b"")


class MatrixJob(LoopJob):
    def __init__(self, element: Element, kernel: Kernel, rig: Rig) -> None:
        rng = np.random.default_rng(0)
        a, b = (rng.choice([1, -1], (lines, element.depth)) for lines in (ROWS, COLUMNS))
        matrices = [
            np.where(m > 0, element.plus, element.minus).astype(element.dtype) for m in (a, b)
        ]
        flip = np.full(4, element.plus ^ element.minus, element.dtype).view(np.uint32)[0]
        inputs = [*map(rig.upload, matrices), int(flip)]
        shape = Shape(rig.traits.filling_groups(12))
        super().__init__(rig, kernel, inputs, shape, 2 * ROWS * COLUMNS * element.depth * STEPS)
        d = (STEPS * a @ b.T).astype(np.int32)
        added = d * d + d
        # An item's first sum is in the upper half of its warp's rows, in column 0, 2, 4 or 6.
        self._tallied = [fold(added.reshape(-1, WARP_ROWS, COLUMNS)[:, :8, 0:8:2]), 0]
        self._final = fold(added)

    def recorded(self, groups: int, first: int, rounds: int) -> int:
        return (cyclic_sum(self._tallied, rounds) + self._final * (rounds % 2)) % MODULUS


def variants(metric: str, traits: Traits) -> list[Variant]:
    element = ELEMENTS[metric]
    if traits.nvidia < element.capability:
        major, minor = element.capability
        raise UnsupportedError(f"measured only on NVIDIA, from compute capability {major}.{minor}")

    def variant(name: str, kernel: Kernel, fallback: bool = False) -> Variant:
        start = partial(MatrixJob, element, kernel)
        return Variant(name, (kernel,), start, optional=True, fallback=fallback)

    if traits.nvidia != HOPPER:
        return [variant("mma.sync", _mma(element))]
    # On Hopper, mma.sync reaches only two thirds of the units' rate.
    return [variant("wgmma", _wgmma(element)), variant("mma.sync", _mma(element), fallback=True)]
