"""The compute metrics: which forms of multiply-add are worth trying on which device."""

from dataclasses import replace

import numpy as np

from clbench_kernels.arithmetic import OPENCL_WIDEST, Form, Number, Operator, Pattern
from clbench_kernels.job import Variant
from clbench_kernels.rig import UnsupportedError
from clbench_kernels.traits import Traits

NUMBERS = {
    "fp64": Number("double", np.float64, 53),
    "fp32": Number("float", np.float32, 24),
    "fp16": Number("half", np.float16, 11),
    "fp16_fp32": Number("float", np.float32, 24),
    "int64": Number("ulong", np.uint64),
    "int32": Number("uint", np.uint32),
    "int24": Number("int", np.int32, 23),
    "int16": Number("ushort", np.uint16),
    "int8": Number("uchar", np.uint8),
}

Operators = tuple[Operator, Operator, Operator]

PLAIN = Operator("a*b+c", "((x) * (y) + (z))")
FMA = Operator("fma", "fma(x, y, z)")
MAD = Operator("mad", "mad(x, y, z)")
MAD24 = Operator("mad24", "mad24(x, y, z)")

# Instructions per round. A GPU that issues one multiply-add per cycle pays for the loop with
# them, so its float rounds are long. Slower types hide the loop, and long rounds compile slowly.
GPU_ROUND = {"fp32": 1000, "fp16": 750, "fp64": 250, "int64": 60, "int16": 500, "int8": 60}
OTHER_GPU_ROUND, CPU_ROUND = 160, 96
# Two CPU pipes of up to six cycles each, within the sixteen registers of AVX2. Hopper's two
# half-precision pipes also need twelve: eight reach 90% of their rate.
CHAINS = 12


def _dot(name: str, expression: str, preamble: str = "") -> Operator:
    return Operator(name, expression, is_dot=True, optional=True, preamble=preamble)


def _dot_operators(traits: Traits) -> list[Operator]:
    """Four-byte dot products. Only NVIDIA's and the Khronos form have run on real drivers."""
    found = []
    if "cl_khr_integer_dot_product" in traits.extensions:
        khronos = _dot("dot", "(dot_4x8packed_ss_int(as_uint(x), as_uint(y)) + (z))")
        # Drivers declare it only for the newest language.
        found.append(replace(khronos, build_options="-cl-std=CL3.0"))
    if "cl_arm_integer_dot_product_accumulate_int8" in traits.extensions:
        enable = '_Pragma("OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable")'
        found.append(_dot("arm_dot_acc", "arm_dot_acc(as_char4(x), as_char4(y), z)", enable))
    elif "cl_arm_integer_dot_product_int8" in traits.extensions:
        enable = '_Pragma("OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable")'
        found.append(_dot("arm_dot", "(arm_dot(as_char4(x), as_char4(y)) + (z))", enable))
    if traits.names.startswith(("gfx11", "gfx12")):
        found.append(_dot("sudot4", "__builtin_amdgcn_sudot4(true, x, true, y, z, false)"))
    elif traits.names.startswith(("gfx9", "gfx10")):
        found.append(_dot("sdot4", "__builtin_amdgcn_sdot4(x, y, z, false)"))
    if traits.nvidia >= (6, 1):
        ptx = '__asm__("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(x), "r"(y), "r"(z));'
        found.append(_dot("dp4a", f"({{ int sum; {ptx} sum; }})"))
    return found


def require_number(metric: str, traits: Traits) -> Number:
    supported = {
        "fp64": traits.has_double,
        "fp16": traits.has_half,
        "fp16_fp32": traits.has_half,
        "int64": traits.has_long,
    }
    if not supported.get(metric, True):
        raise UnsupportedError("not advertised by the driver")
    return NUMBERS[metric]


def _operators(metric: str, traits: Traits) -> Operators:
    """The plain form, the fused one and the fast one; integers have one of them."""
    if metric == "int24":
        return MAD24, MAD24, MAD24
    if metric.startswith("int"):
        return PLAIN, PLAIN, PLAIN
    # Only a full profile's float mad must be accurate.
    name = NUMBERS[metric].name
    exact = name == "float" and not traits.embedded
    fused = FMA if name in traits.fused else PLAIN
    if metric.startswith("fp16") and "cl_khr_fp16" not in traits.extensions:
        # NVIDIA never promised half: older drivers refuse it, and none has an fma or mad for it.
        unpromised = replace(PLAIN if name == "half" else fused, optional=True)
        return unpromised, unpromised, unpromised
    return PLAIN, fused, replace(MAD, optional=not exact)


def _form(
    number: Number,
    operator: Operator,
    pattern: Pattern,
    vector_bytes: int,
    chains: int,
    group: int,
    instructions: int,
) -> Form:
    """A form with about so many instructions per round."""
    form = Form(
        number, operator, pattern, max(vector_bytes // number.size_bytes, 1), chains, 1, group
    )
    # A GPU takes a vector apart, at most a word to an instruction.
    per_step = form.registers * (1 if group == 1 else max(vector_bytes // 4, 1))
    steps = range(5, max(instructions // per_step, 5) + 1)
    return replace(form, steps=max(count for count in steps if count % 2 and count % 3))


def _cpu_forms(number: Number, operators: Operators, traits: Traits) -> list[Form]:
    plain, fused, _ = operators
    register = 4 * traits.native_words
    widest = min(register, OPENCL_WIDEST * number.size_bytes)
    return [
        _form(number, plain, "scale", widest, CHAINS, 1, CPU_ROUND),
        _form(number, fused, "accumulate", widest, CHAINS, 1, CPU_ROUND),
        # Clang takes vectors wider than OpenCL's, which narrow types need to fill a register.
        _form(number, plain, "scale", register, CHAINS, 1, CPU_ROUND),
    ]


def _gpu_forms(metric: str, number: Number, operators: Operators, traits: Traits) -> list[Form]:
    plain, fused, fast = operators
    group, length = traits.group, GPU_ROUND.get(metric, OTHER_GPU_ROUND)
    if traits.is_cpu:
        length = min(length, CPU_ROUND)
    # Pattern, bytes per vector and chains.
    first: tuple[Pattern, int, int] = ("scale", 4, 4 if length < CPU_ROUND else CHAINS)
    second: tuple[Pattern, int, int] = ("accumulate", 2 * max(number.size_bytes, 4), 2)
    if metric == "int16":
        # Where 16-bit lanes are emulated, a scalar sum is the one form that needs no repacking.
        first, second = ("accumulate", 2, 4), ("scale", 4, 4)
    # NVIDIA's compiler is slow, and one short rival is enough to show a fault in the first form.
    rival_length = length // 4 if traits.nvidia > (0, 0) else length
    found = [
        _form(number, plain, *first, group, length),
        _form(number, fused, *second, group, rival_length),
        _form(number, fast, "scale", 16, 4, group, length),
    ]
    return traits.shortlist(found, 2)


def forms(metric: str, traits: Traits) -> list[Form]:
    """The forms to try, the most likely first."""
    number, operators = require_number(metric, traits), _operators(metric, traits)
    if metric == "fp16_fp32":
        vector_bytes = 4 * traits.native_words if traits.loops_over_vectors else 4
        # Each step holds an operand of its own in a register, so there are few.
        return [
            _form(number, operator, "mixed", vector_bytes, CHAINS, traits.native_group, 13 * CHAINS)
            for operator in traits.shortlist([*operators[1:]])
        ]
    if traits.loops_over_vectors:
        found = _cpu_forms(number, operators, traits)
    else:
        found = _gpu_forms(metric, number, operators, traits)
    if metric == "int8":
        word = Number("int", np.int32)
        found += [
            _form(word, dot, "scale", 4, CHAINS, traits.group, 2 * OTHER_GPU_ROUND)
            for dot in _dot_operators(traits)
        ]
    return list(dict.fromkeys(found))


def variants(metric: str, traits: Traits) -> list[Variant]:
    return [form.variant() for form in forms(metric, traits)]
