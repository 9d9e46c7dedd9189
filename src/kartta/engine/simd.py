"""Explicit vectors for Numba kernels, sized to the CPU.

A `Vector` is one or several registers of floats. Arithmetic works lane by lane, a scalar operand
stands for the same value in every lane, and `a * b + c` fuses. Offsets count elements of a
C-contiguous array of any shape, and nothing is bounds-checked.
"""

import math
import operator
import platform
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
MULTIPLIES_BYTES = "+avx512vnni" in _FEATURES


def _register_file() -> tuple[int, int]:
    """Float32 lanes in a register, and how many registers a tile spans.

    Four tiles of sums, one of data and a weight must fit in the 32 or 16 registers together.
    """
    if "+avx512f" in _FEATURES:
        return 16, 4
    if "+avx" in _FEATURES:
        return 8, 3
    return (4, 4) if platform.machine().lower() in ("arm64", "aarch64") else (4, 2)


LANES, _REGISTERS = _register_file()
WIDE_LANES = max(4, LANES // 2)  # float64 lanes
TILE = _REGISTERS * LANES
INDEX = ir.IntType(32)
Typed = tuple[Any, Callable[..., Any]]  # a signature, and the function that emits its code


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that begins on a cache line."""
    room = np.zeros(math.prod(shape) + 64, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][: math.prod(shape)].reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.size = dtype, size
        self.lanes = min(size, LANES)
        self.n_parts = size // self.lanes
        super().__init__(f"Vector({dtype}, {size})")

    @property
    def part(self) -> ir.VectorType:
        return ir.VectorType(ir.FloatType() if self.dtype == types.float32 else ir.DoubleType(), self.lanes)

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}f{self.dtype.bitwidth}"


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(vector.part, vector.n_parts))


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INDEX, len(lanes)), lanes))


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, INDEX(0))
    return _shuffle(builder, single, single, [0] * lanes)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def parts(context: Any, builder: Any, vector: Vector, kind: Any, value: Any) -> list[Any]:
    if isinstance(kind, Vector):
        return cgutils.unpack_tuple(builder, value, vector.n_parts)
    return [
        broadcast(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
    ] * vector.n_parts


def address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Vector, part: int) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(builder.gep(start, [INDEX(part * vector.lanes)]), vector.part.as_pointer())


def lanewise(operation: Callable[..., Any], *kinds: Any, result: Vector | None = None) -> Typed:
    vector = result or next(kind for kind in kinds if isinstance(kind, Vector))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        operands = [parts(context, builder, vector, *pair) for pair in zip(kinds, values, strict=True)]
        return cgutils.pack_array(
            builder, [operation(builder, *part) for part in zip(*operands, strict=True)]
        )

    return vector(*kinds), emit


def _folded(operation: Callable[..., Any], vector: Vector) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pieces = parts(context, builder, vector, vector, values[0])
        value = reduce(lambda a, b: operation(builder, a, b), pieces)
        while (half := value.type.count // 2) > 0:
            halves = (_shuffle(builder, value, value, [*range(start, start + half)]) for start in (0, half))
            value = operation(builder, *halves)
        return builder.extract_element(value, INDEX(0))

    return vector.dtype(vector), emit


def _define_operator(symbol: Any, instruction: str) -> None:
    def operation(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])

    def typer(a: Any, b: Any) -> Vector | None:
        return next((kind for kind in (a, b) if isinstance(kind, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return lanewise(operation, *signature.args)[1](context, builder, signature, values)

    type_callable(symbol)(lambda _: typer)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(symbol, *kinds)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _select(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b, then, other: builder.select(
        builder.fcmp_ordered(comparison, a, b), then, other
    )


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return _select("<")(builder, a, b, a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return _select(">")(builder, a, b, a, b)


@intrinsic(prefer_literal=True)
def fill(_: Any, value: Any, size: Any) -> Typed:
    """`size` lanes of one value, in the value's own precision."""
    return lanewise(lambda _, part, __: part, value, size, result=Vector(value, size.literal_value))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, size: Any) -> Typed:
    vector = Vector(array.dtype, size.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        addresses = [
            address(context, builder, array, values[0], values[1], vector, n) for n in range(vector.n_parts)
        ]
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in addresses])

    return vector(array, types.intp, size), emit


@intrinsic(prefer_literal=True)
def load_wide(_: Any, array: Any, offset: Any, count: Any, size: Any) -> Typed:
    """One register's lanes as float64. Only the first `count` are read; the rest are 0."""
    stored, wide = Vector(array.dtype, size.literal_value), Vector(types.float64, size.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lane = ir.Constant(ir.VectorType(INDEX, stored.lanes), list(range(stored.lanes)))
        wanted = builder.icmp_signed("<", lane, broadcast(builder, values[2], stored.lanes))
        place = address(context, builder, array, values[0], values[1], stored, 0)
        name = f"llvm.masked.load.{stored.suffix}.p0"
        part = call(builder, name, stored.part, place, INDEX(4), wanted, stored.part(None))
        return cgutils.pack_array(builder, [builder.fpext(part, wide.part)])

    return wide(array, types.intp, types.int32, size), emit


@intrinsic(prefer_literal=True)
def prefetch(_: Any, array: Any, offset: Any, size: Any) -> Typed:
    """Ask for `size` elements to be brought into the cache. An offset past the end is harmless."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        read, keep, data = INDEX(0), INDEX(3), INDEX(1)
        for line in range(0, size.literal_value * array.dtype.bitwidth // 8, 64):
            place = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [INDEX(line)])
            call(builder, "llvm.prefetch.p0", ir.VoidType(), place, read, keep, data)

    return types.void(array, types.intp, size), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Typed:
    """Write a vector, rounding it if the array is float32."""
    stored = Vector(array.dtype, vector.size)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for n, part in enumerate(parts(context, builder, vector, vector, values[2])):
            place = address(context, builder, array, values[0], values[1], stored, n)
            builder.store(builder.fptrunc(part, stored.part), place, align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def transpose(_: Any, square: Any, target: Any, offset: Any) -> Typed:
    """Write the columns of a LANES × LANES square as rows that are TILE apart."""
    vector, half = Vector(types.float32, LANES), LANES // 2

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        addresses = [address(context, builder, square, values[0], INDEX(0), vector, n) for n in range(LANES)]
        rows = [builder.load(place, align=4) for place in addresses]
        zips = [[side + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for side in (0, half)]
        for _round in range(LANES.bit_length() - 1):
            rows = [_shuffle(builder, rows[n], rows[n + half], lanes) for n in range(half) for lanes in zips]
        for n, row in enumerate(rows):
            builder.store(
                row, address(context, builder, target, values[1], values[2], vector, n * _REGISTERS), align=4
            )

    return types.void(square, target, types.intp), emit


@intrinsic
def absolute(_: Any, a: Any) -> Typed:
    return lanewise(lambda builder, part: call(builder, f"llvm.fabs.{a.suffix}", a.part, part), a)


@intrinsic
def root(_: Any, a: Any) -> Typed:
    return lanewise(lambda builder, part: call(builder, f"llvm.sqrt.{a.suffix}", a.part, part), a)


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Typed:
    """The minimum; `b` where either is NaN."""
    return lanewise(_lesser, a, b)


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Typed:
    """The maximum; `b` where either is NaN."""
    return lanewise(_greater, a, b)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Typed:
    return lanewise(_select("<"), a, b, then, otherwise)


@intrinsic
def if_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Typed:
    return lanewise(_select("=="), a, b, then, otherwise)


@intrinsic
def all_less(_: Any, a: Any, b: Any) -> Typed:
    """Whether a < b in every lane; False if any is NaN."""
    vector = a if isinstance(a, Vector) else b

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        left, right = (
            parts(context, builder, vector, a, values[0]),
            parts(context, builder, vector, b, values[1]),
        )
        flags = reduce(
            builder.and_, [builder.fcmp_ordered("<", *pair) for pair in zip(left, right, strict=True)]
        )
        bits = ir.IntType(vector.lanes)
        return builder.icmp_signed("==", builder.bitcast(flags, bits), bits(-1))

    return types.boolean(a, b), emit


@intrinsic
def total(_: Any, a: Any) -> Typed:
    return _folded(lambda builder, x, y: builder.fadd(x, y), a)


@intrinsic
def least(_: Any, a: Any) -> Typed:
    return _folded(_lesser, a)


@intrinsic
def most(_: Any, a: Any) -> Typed:
    return _folded(_greater, a)
