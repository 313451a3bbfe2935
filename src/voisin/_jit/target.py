"""What the CPU that Numba compiles for can do.

The features come from the code generator rather than the host: an instruction that the target lacks aborts
the process. `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` choose another target.
"""

from numba.core.registry import cpu_target

TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
"""The triple, the CPU's name and its features."""

_FEATURES = {feature[1:] for feature in TARGET[2].split(",") if feature.startswith("+")}


def supports(*features: str) -> bool:
    return _FEATURES.issuperset(features)


REGISTER_BYTES = 64 if supports("avx512f") else 32 if supports("avx") else 16
