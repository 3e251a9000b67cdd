"""32 single-precision numbers as one value inside a kernel, with arithmetic and a sum.

A compiler may not vectorise a sum without reordering it, and then the result would depend on the
CPU. Here the order is fixed, and the code still runs on the widest registers there are.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from crnsim.sim.arrays import Floats
from crnsim.sim.fastmath import f32

WIDTH = 32
Lanes: TypeAlias = Any  # It exists only in compiled code.

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pick(builder: Any, vector: Any, lanes: range | list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, order)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return _pick(builder, first, [0] * WIDTH)


def _typed(emit: Callable[..., Any], *kinds: Any) -> Any:
    """Return the signature and code of an intrinsic, any of whose operands may be one number."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    return _LANES(*(kind if kind == _LANES else types.float32 for kind in kinds)), code


def _operation(emit: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda context, a, b: _typed(emit, a, b))


def _overload(symbols: tuple[Any, Any], instruction: str) -> None:
    apply = _operation(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_overload((operator.add, operator.iadd), "fadd")
_overload((operator.sub, operator.isub), "fsub")
_overload((operator.mul, operator.imul), "fmul")
_overload((operator.truediv, operator.itruediv), "fdiv")

#: ``where_known(a, b)`` is ``b`` where ``a`` is a number, and 0 where ``a`` is NaN.
where_known: Callable[[Lanes, Lanes], Lanes] = _operation(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("ord", a, a), b, _VECTOR(None))
)


def _select_less(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), yes, no)


#: ``where_less(a, b, yes, no)`` is ``yes`` where ``a < b``, and ``no`` elsewhere.
where_less: Callable[[Lanes, Lanes, Lanes, Lanes], Lanes] = intrinsic(
    lambda context, a, b, yes, no: _typed(_select_less, a, b, yes, no)
)


def _row(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, table).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


def _is_table(kind: Any) -> bool:
    return bool(kind.dtype == types.float32 and kind.ndim == 2 and kind.layout == "C")


def _load(context: Any, table: Any, row: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, table, *values), align=4)

    return (_LANES(table, types.intp), code) if _is_table(table) else None


def _store(context: Any, table: Any, row: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row(context, builder, table, *values[:2]), align=4)

    return (types.void(table, types.intp, _LANES), code) if _is_table(table) else None


def _fill(context: Any, value: Any) -> Any:
    return _LANES(types.float32), lambda _, builder, __, values: _spread(builder, values[0])


def _total(context: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            halves = range(half), range(half, 2 * half)
            vector = builder.fadd(*(_pick(builder, vector, part) for part in halves))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_LANES), code


#: A table is C-ordered and shaped [row, WIDTH].
load: Callable[[Floats, int], Lanes] = intrinsic(_load)
store: Callable[[Floats, int, Lanes], None] = intrinsic(_store)
fill: Callable[[f32], Lanes] = intrinsic(_fill)
total: Callable[[Lanes], f32] = intrinsic(_total)
