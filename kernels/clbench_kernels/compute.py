"""The compute metrics: which forms of multiply-add are worth trying on which device."""

from dataclasses import replace
from typing import Literal

import numpy as np

from clbench_kernels.arithmetic import OPENCL_WIDEST, Form, Number, Operator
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

PLAIN = Operator("a*b+c", "((x) * (y) + (z))")
FMA = Operator("fma", "fma(x, y, z)")
MAD = Operator("mad", "mad(x, y, z)")
MAD24 = Operator("mad24", "mad24(x, y, z)")

# Multiply-adds per round. A GPU pays for the loop in the same issue slots, so its rounds are
# long; they still fit its instruction cache. A CPU runs the loop on other ports.
GPU_ROUND, CPU_ROUND = 512, 96
STEP_COUNTS = (5, 7, 13, 31, 61, 127)
# Two pipes of up to six cycles each, within the sixteen registers of AVX2.
CPU_CHAINS = 12


def _dot(name: str, expression: str, preamble: str = "") -> Operator:
    return Operator(name, expression, is_dot=True, optional=True, preamble=preamble)


def _dot_operators(traits: Traits) -> list[Operator]:
    """Four-byte dot products. Only NVIDIA's and the Khronos form have run on real drivers."""
    found = []
    if "cl_khr_integer_dot_product" in traits.extensions:
        found.append(_dot("dot", "(dot_4x8packed_ss_int(as_uint(x), as_uint(y)) + (z))"))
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
        ptx = 'asm("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(x), "r"(y), "r"(z));'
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


def _operators(metric: str, traits: Traits) -> tuple[Operator, Operator, Operator]:
    """The plain form, the fused one and the fast one; integers have one of them."""
    if metric == "int24":
        return MAD24, MAD24, MAD24
    # NVIDIA's compiler has no fma or mad for half.
    if metric.startswith("int") or (metric == "fp16" and "cl_khr_fp16" not in traits.extensions):
        return PLAIN, PLAIN, PLAIN
    # Only a full profile's float mad must be accurate.
    exact = NUMBERS[metric].name == "float" and not traits.embedded
    return PLAIN, FMA, replace(MAD, optional=not exact)


def form(
    number: Number,
    operator: Operator,
    pattern: Literal["scale", "accumulate", "mixed"],
    vector_bytes: int,
    chains: int,
    group: int,
) -> Form:
    """A form whose rounds have the length that suits its group."""
    width = max(vector_bytes // number.size_bytes, 1)
    unfinished = Form(number, operator, pattern, width, chains, 1, group)
    if group == 1:
        wanted = CPU_ROUND // unfinished.registers
    else:
        wanted = GPU_ROUND // (unfinished.registers * max(vector_bytes // 4, 1))
    steps = max((count for count in STEP_COUNTS if count <= wanted), default=STEP_COUNTS[0])
    return replace(unfinished, steps=steps)


def forms(metric: str, traits: Traits) -> list[Form]:
    """The forms to try, the most likely first."""
    number = require_number(metric, traits)
    plain, fused, fast = _operators(metric, traits)
    group, register = traits.group, 4 * traits.native_words
    widest = min(register, OPENCL_WIDEST * number.size_bytes)
    if metric == "fp16_fp32":
        vector_bytes = register if traits.is_cpu else 4
        mixed = [
            form(number, operator, "mixed", vector_bytes, CPU_CHAINS, traits.native_group)
            for operator in (fused, fast)
        ]
        # Each step holds an operand of its own in a register.
        return [replace(each, steps=min(each.steps, 13)) for each in mixed]
    if traits.is_cpu:
        found = [
            form(number, plain, "scale", widest, CPU_CHAINS, 1),
            form(number, fused, "accumulate", widest, CPU_CHAINS, 1),
            # Clang takes vectors wider than OpenCL's, which short types need to fill a register.
            form(number, plain, "scale", register, CPU_CHAINS, 1),
            # Mesa's CPU drivers spread items over the lanes instead.
            form(number, plain, "scale", 4, 8, min(group, 64)),
        ]
        if not any(name in traits.names for name in ("llvmpipe", "softpipe")):
            found.pop()
    else:
        found = [
            form(number, plain, "scale", 4, 8, group),
            form(number, fused, "accumulate", 4, 4, group),
            form(number, fast, "scale", 16, 4, group),
        ]
    if metric == "int8":
        word = Number("int", np.int32)
        found += [form(word, dot, "scale", 4, 8, group) for dot in _dot_operators(traits)]
    return list(dict.fromkeys(found))


def variants(metric: str, traits: Traits) -> list[Variant]:
    return [each.variant() for each in forms(metric, traits)]
