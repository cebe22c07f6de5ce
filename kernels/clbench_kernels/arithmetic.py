"""One form of the multiply-add kernel: its source, its operands and the host's replay."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from clbench_kernels.job import LoopJob, Shape, Variant
from clbench_kernels.proof import MODULUS, cyclic_sum, fold
from clbench_kernels.rig import Memory, Rig, Words
from clbench_kernels.source import Kernel, Recipe, each, instantiate, vector, word_vector

# Rows of operands by items by lanes. The host holds every type as whole numbers.
Values = NDArray[np.int64]
# Where the operands go: see arithmetic.cl.
Pattern = Literal["scale", "accumulate", "mixed"]

BYTES_PER_DOT = 4
OPENCL_WIDEST = 16


@dataclass(frozen=True)
class Number:
    name: str
    dtype: type[np.generic]
    # Whole numbers of this many bits are exact; integers that wrap are exact at any size.
    exact_bits: int = 62

    @property
    def size_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Operator:
    name: str
    # MAD(x, y, z) in OpenCL C.
    expression: str
    # Whether x and y each hold four signed bytes, whose products are summed.
    is_dot: bool = False
    optional: bool = False
    # Source that the expression needs before the kernel.
    preamble: str = ""
    build_options: str = ""


@dataclass(frozen=True)
class Form:
    number: Number
    operator: Operator
    pattern: Pattern
    width: int
    chains: int
    # Odd, and no multiple of 3 to accumulate: else a round could end where it began.
    steps: int
    group: int

    @property
    def registers(self) -> int:
        return self.chains * (2 if self.pattern == "accumulate" else 1)

    @property
    def round_ops(self) -> int:
        """Operations in one round of one group."""
        products = self.width * (BYTES_PER_DOT if self.operator.is_dot else 1)
        return 2 * products * self.registers * self.steps * self.group

    @property
    def name(self) -> str:
        kind = vector(self.number.name, self.width)
        return f"{kind} {self.operator.name} {self.pattern}, {self.chains} chains x {self.group}"

    def kernel(self, more: dict[str, object] | None = None) -> Kernel:
        size_bytes = self.width * self.number.size_bytes
        words = max(size_bytes // 4, 1)
        kind, preamble = vector(self.number.name, self.width), self.operator.preamble
        if self.width > OPENCL_WIDEST:
            attribute = f"__attribute__((ext_vector_type({self.width})))"
            kind = f"wide_{kind}"
            preamble += f"typedef {self.number.name} {kind} {attribute};"
        # Through a union, since as_type does not exist for all of these.
        bits = "(((union { T t; V v; }){ .t = (x) }).v)" if size_bytes >= 4 else "(x)"
        # C promotes a narrow scalar to a signed int, which a product could overflow.
        expression = self.operator.expression.replace(
            "(x)", "(uint)(x)" if size_bytes < 4 else "(x)"
        )
        # A factor of a narrower type arrives repeated to fill a word.
        packed = self.number.size_bytes < 4 <= size_bytes
        spread = "(((union { V v; T t; }){ .v = (V)(x) }).t)" if packed else "((T)(x))"
        defines: dict[str, object] = {
            **word_vector(words),
            self.pattern.upper(): 1,
            f"ENABLE_{'HALF' if self.pattern == 'mixed' else self.number.name.upper()}": 1,
            "PREAMBLE": preamble,
            "T": kind,
            "MAD(x, y, z)": expression,
            "BITS(x)": bits,
            "FACTOR": self.number.name if self.number.size_bytes >= 4 else "uint",
            "SPREAD(x)": spread,
            "FIRST_WORD(v)": "(v).s0" if words > 1 else "(v)",
            "CHAINS": self.chains,
            "STEPS": self.steps,
            "EACH_CHAIN(DO)": each(self.chains),
            "EACH_REGISTER(DO)": each(self.registers),
        }
        if self.pattern == "mixed":
            half = vector("half", self.width)
            scalar = self.width == 1
            defines["HALF"] = half
            defines["EACH_STEP(DO)"] = each(self.steps)
            defines["NARROW"] = "(half)" if scalar else f"convert_{half}"
            defines["WIDEN"] = "(float)" if scalar else f"convert_{kind}"
        recipe = Recipe(self.operator.build_options)
        return instantiate("arithmetic.cl", self.group, defines | (more or {}), recipe)

    def variant(self) -> Variant:
        kernel = self.kernel()
        return Variant(
            self.name,
            (kernel,),
            lambda rig: ArithmeticJob(rig, self, kernel),
            optional=self.operator.optional or self.width > OPENCL_WIDEST,
        )


def _dot(x: Values, y: int) -> Values:
    x_bytes = x.astype(np.int32)[..., None].view(np.int8).astype(np.int64)
    return x_bytes @ np.array([y], np.int32).view(np.int8).astype(np.int64)


def factors(form: Form) -> tuple[int, int]:
    if form.operator.is_dot:
        # The bytes -1, 57, -110 and 35.
        return 0x239239FF, 0
    return (1, -1) if form.pattern == "accumulate" else (-1, 0)


def seeds(form: Form) -> Values:
    """The chains' first values, then their other operands, as arithmetic.cl reads them."""
    rng = np.random.default_rng(0)

    def rows(count: int, low: int, high: int) -> Values:
        return rng.integers(low, high, (count, form.group, form.width), np.int64)

    if form.operator.is_dot:
        # Only the low byte moves, within 0..127; the addends put the other three back.
        upper = rows(1, -(1 << 22), 1 << 22) << 8
        b = upper - _dot(upper, factors(form)[0]) + 100
        return np.concatenate([upper + rows(form.chains, 0, 16), b, b + 1])
    # An eighth of the exact range leaves room for the sums.
    bound = 1 << (form.number.exact_bits - 3)
    x = rows(form.registers, -bound, bound)
    if form.pattern == "accumulate":
        return x
    if form.pattern == "mixed":
        return np.concatenate([x, rows(form.chains + form.steps, 1, 256)])
    b = rows(1, -bound, bound)
    return np.concatenate([x, b, b + rows(1, 1, 4)])


def replay_round(form: Form, state: Values) -> Values:
    """What one round of arithmetic.cl makes of the chains and operands."""
    x, operands = state[: form.registers].copy(), state[form.registers :].copy()
    a, b = factors(form)
    if form.pattern == "scale":
        for step in range(form.steps):
            x = (_dot(x, a) if form.operator.is_dot else x * a) + operands[step % 2]
    elif form.pattern == "accumulate":
        for _ in range(form.steps):
            x[: form.chains] += a * x[form.chains :]
            x[form.chains :] += b * x[: form.chains]
    else:
        operands[form.chains :] *= -1
        x += operands[form.chains :].sum(axis=0) * operands[: form.chains]
    return np.concatenate([x, operands])


def _argument(number: Number, factor: int) -> np.generic:
    repeated = np.full(max(4 // number.size_bytes, 1), factor).astype(number.dtype)
    argument: np.generic = (repeated.view(np.uint32) if repeated.size > 1 else repeated)[0]
    return argument


def _words(chains: NDArray[Any]) -> Words:
    """`BITS` of each item's vector."""
    return chains.view(np.uint32) if chains[0, 0].nbytes >= 4 else chains.astype(np.uint32)


class ArithmeticJob(LoopJob):
    def __init__(
        self,
        rig: Rig,
        form: Form,
        kernel: Kernel,
        shape: Shape | None = None,
        more_inputs: tuple[Memory | int, ...] = (),
    ) -> None:
        start = seeds(form)
        # A CPU deals out groups as its threads come free, so many small ones end together.
        groups = rig.traits.filling_groups(64 if rig.traits.is_cpu else 16)
        arguments = [_argument(form.number, factor) for factor in factors(form)]
        inputs = [rig.upload(start.astype(form.number.dtype)), *arguments, *more_inputs]
        super().__init__(rig, kernel, inputs, shape or Shape(groups), form.round_ops)
        # After each round of one cycle: what the items tally, and what their chains add up to.
        self._tallied: list[int] = []
        self._sums: list[int] = []
        state = start
        while not self._sums or not np.array_equal(state, start):
            state = replay_round(form, state)
            chains = _words(state[: form.registers].astype(form.number.dtype))
            self._tallied.append(fold(chains[0, :, 0]))
            self._sums.append(fold(chains))

    def recorded(self, groups: int, first: int, rounds: int) -> Words | int:
        final = self._sums[(rounds - 1) % len(self._sums)]
        return (cyclic_sum(self._tallied, rounds) + final) % MODULUS
