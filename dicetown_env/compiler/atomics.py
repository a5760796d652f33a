"""Operations on an element of an int64 array that threads share.

Uncompiled they are not atomic, so uncompiled code runs on one thread.
"""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dicetown_env.compiler.decorators import COMPILING
from dicetown_env.compiler.records import Array
from dicetown_env.compiler.vectors import address


def load(words: Array, index: int) -> int:
    return int(words[index])


def exchange(words: Array, index: int, value: int) -> int:
    before, words[index] = int(words[index]), value
    return before


def add(words: Array, index: int, value: int) -> int:
    return exchange(words, index, load(words, index) + value)


def relax() -> None:
    """Let another thread have this core, if one is waiting for it."""


def _word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(address(context, builder, signature.args[0], arguments[0]), [arguments[1]])


@intrinsic
def _load(typing: Any, words: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_word(context, builder, signature, arguments), "acquire", 8)

    return types.int64(types.int64[::1], types.intp), generate


def _update(operation: str) -> Any:
    @intrinsic
    def update(typing: Any, words: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            word = _word(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, word, arguments[2], "acq_rel")

        return types.int64(types.int64[::1], types.intp, types.int64), generate

    return update


@intrinsic
def _relax(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if os.name == "posix":
            shape = ir.FunctionType(cgutils.int32_t, [])
            builder.call(cgutils.get_or_insert_function(builder.module, shape, "sched_yield"), [])

    return types.none(), generate


if COMPILING:
    load, exchange, add, relax = _load, _update("xchg"), _update("add"), _relax
