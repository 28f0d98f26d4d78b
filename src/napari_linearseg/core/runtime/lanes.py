"""Sixteen float32 numbers as one value in compiled loops.

The compiler vectorises a simple loop, but does not keep several sums in registers across one. With
these it can. LLVM splits them to fit the machine's own vectors, so they run anywhere.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FAST = ["fast"]


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def _load(_: Any, array: Any, index: Any) -> Any:
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _lanes), generate


@intrinsic
def _splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), generate


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def function(_: Any, a: Any, b: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _, builder, __, values: build(builder, *values)

    return function


def _give(operation: Any, function: Any) -> None:
    @overload(operation)
    def for_lanes(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return function(a, b)

        return apply if a == b == _lanes else None


# load(array, index) and store(array, index, lanes) take a flat index into a contiguous array.
load: Any = _load
store: Any = _store
splat: Any = _splat
larger = _binary(lambda make, a, b: make.select(make.fcmp_ordered(">", a, b), a, b))
smaller = _binary(lambda make, a, b: make.select(make.fcmp_ordered("<", a, b), a, b))
_give(operator.add, _binary(lambda make, a, b: make.fadd(a, b, flags=_FAST)))
_give(operator.sub, _binary(lambda make, a, b: make.fsub(a, b, flags=_FAST)))
_give(operator.mul, _binary(lambda make, a, b: make.fmul(a, b, flags=_FAST)))
