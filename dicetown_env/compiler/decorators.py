"""`@compiled` marks code that other compiled code calls; `@kernel` marks what Python calls.

With NUMBA_DISABLE_JIT=1 both leave the function as plain Python.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher

from dicetown_env.compiler.cache import KernelCache, edited_since_import
from dicetown_env.compiler.linking import KernelCompiler, PartCompiler

F = TypeVar("F", bound=Callable[..., Any])

COMPILING = not numba.config.DISABLE_JIT

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _widened(argument: Any) -> Any:
    if isinstance(argument, types.Omitted):
        argument = numba.typeof(argument.value)
    argument = types.unliteral(argument)
    whole = isinstance(argument, types.Integer | types.IntEnumMember)
    return types.int64 if whole and argument != types.uint64 else argument


class _CompiledOnce(CPUDispatcher):
    """Numba would compile a function anew for each literal, enum and integer width it is given."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        _, with_defaults = self._compiler.fold_argument_types(args, kws)
        return super().get_call_template(tuple(map(_widened, with_defaults)), {})

    def add_overload(self, result: Any) -> None:
        # It has no machine code of its own, so only compiled callers are told of it.
        self.overloads[tuple(result.signature.args)] = result

    def _compile_for_args(self, *args: Any, **kws: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} is @compiled: call it from a @kernel")


def compiled(function: F, **further: Any) -> F:
    """Compile `function` into the kernels that use it. It may not allocate."""
    if not COMPILING:
        return function
    options = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True, "forceinline": False} | further
    return cast(F, _CompiledOnce(function, targetoptions=options, pipeline_class=PartCompiler))


def inlined(function: F) -> F:
    """`@compiled`, and copied into each caller, where the lengths of its arrays are constants."""
    return compiled(function, forceinline=True)


def summing(function: F) -> F:
    """`@inlined`, and free to add floats in any order, which lets a sum use vector instructions."""
    return compiled(function, forceinline=True, fastmath={"reassoc"})


def kernel(*, nogil: bool = False, allocates: bool = True) -> Callable[[F], F]:
    """Compile an entry point at its first call, and keep the result on disk.

    One that makes no array but `scratch` counts no references, each of which is an atomic write.
    """

    def decorate(function: F) -> F:
        if not COMPILING:
            return function
        options = _OPTIONS | {"nogil": nogil, "_nrt": allocates}
        dispatcher = CPUDispatcher(function, targetoptions=options, pipeline_class=KernelCompiler)
        if not edited_since_import(function):
            dispatcher._cache = KernelCache(function)
        return cast(F, dispatcher)

    return decorate


def wrapping(function: F) -> F:
    """`@compiled`, for arithmetic that is meant to wrap around at 64 bits."""
    return compiled(function) if COMPILING else np.errstate(over="ignore")(function)
