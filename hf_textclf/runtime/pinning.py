"""Handing a model's arrays to a kernel as one address.

Numba would unpack each array at every call, and count references to it at every step. For one short text, that takes
longer than the arithmetic.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from .compiling import compiled, kernel

_MOST_BYTES = 4096


class _Address(types.CPointer):
    pass


register_model(_Address)(models.PointerModel)


@unbox(_Address)
def _from_int(kind: Any, number: Any, compiler: Any) -> NativeValue:
    address = compiler.pyapi.long_as_voidptr(number)
    return NativeValue(compiler.builder.bitcast(address, compiler.context.get_value_type(kind)))


class Pinned:
    """To a kernel compiled for `kind`, `address[0]` is the nested tuple `value`, for as long as this object lives."""

    def __init__(self, value: Any) -> None:
        self._value, self._room = value, np.empty(_MOST_BYTES // 8, np.int64)
        compiled(_pin)(value, self._room)
        self.address, self.kind = self._room.ctypes.data, _Address(numba.typeof(value))


@kernel
def _pin(value: Any, room: Any) -> None:
    _write(value, room)  # type: ignore[call-arg]


@intrinsic
def _write(_: Any, value_type: Any, room_type: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def borrowed(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                array.meminfo = array.meminfo.type(None)  # an array without one is not counted
                return array._getvalue()
            for index, part in enumerate(getattr(kind, "types", ())):
                value = builder.insert_value(value, borrowed(part, builder.extract_value(value, index)), index)
            return value

        stored = borrowed(value_type, arguments[0])
        assert context.get_abi_sizeof(stored.type) <= _MOST_BYTES
        room = context.make_array(room_type)(context, builder, arguments[1]).data
        builder.store(stored, builder.bitcast(room, stored.type.as_pointer()))
        return context.get_dummy_value()

    return types.none(value_type, room_type), lower
