"""lanes.py for the compiler. LLVM spreads a vector of any length over the registers that the processor has."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

from . import lanes

HAS_WIDE_REGISTERS = bool(binding.get_host_cpu_features().get("avx512f"))
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _lowers(function: Any, result_type: Callable[..., Any]) -> Any:
    type_callable(function)(lambda context: result_type)
    return lower_builtin(function, types.VarArg(types.Any))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, to: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _loaded(array: Any, index: Any, count: Any) -> Lanes | None:
    return Lanes(array.dtype, count.literal_value) if isinstance(count, types.IntegerLiteral) else None


@_lowers(lanes.load, _loaded)
@_lowers(lanes.eight_bytes, lambda array, index: types.uint64)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = context.get_value_type(signature.return_type)
    return builder.load(_pointer(context, builder, signature, arguments, kind), align=1)


@_lowers(lanes.store, lambda array, index, values: types.none)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _pointer(context, builder, signature, arguments, arguments[2].type), align=1)
    return context.get_dummy_value()


@_lowers(lanes.add, lambda first, second: first)
def _add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return (builder.fadd if isinstance(signature.return_type.dtype, types.Float) else builder.add)(*arguments)


@_lowers(lanes.larger, lambda first, second: first)
def _larger(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.icmp_signed(">", *arguments), *arguments)


@_lowers(lanes.add_multiple, lambda total, factor, values: total)
def _add_multiple(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    total, factor, values = arguments
    first = builder.insert_element(total.type(None), factor, _INDEX(0))
    spread = builder.shuffle_vector(first, first, ir.VectorType(_INDEX, total.type.count)(None))
    return builder.fadd(total, builder.fmul(spread, values, flags=["contract"]), flags=["contract"])


@_lowers(lanes.count_bits, lambda number: number)
def _count_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(*arguments)


@_lowers(lanes.prefetch, lambda array, index: types.none)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _pointer(context, builder, signature, arguments, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
    to_read, keep_close, is_data = map(_INDEX, (0, 3, 1))
    builder.call(
        get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, to_read, keep_close, is_data]
    )
    return context.get_dummy_value()
