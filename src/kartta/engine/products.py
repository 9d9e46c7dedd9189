"""The block of dot products behind the byte screen, and the intrinsics that only it needs (AVX-512 VNNI)."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kartta.engine.compiling import inlined
from kartta.engine.simd import INDEX, Typed, Vector, address, broadcast, call, lanewise, load, parts, store

RUN = 1024  # terms that are summed at a stretch, which bounds both rounding and the size of an integer sum
_SUMS = 16  # registers
_FLOATS, _INTEGERS = Vector(types.float32, 16), ir.VectorType(INDEX, 16)


@inlined
def multiply(rows: Any, chosen: Any, panel: Any, depth: int, out: Any, ahead: int) -> None:
    """Write the products of some chosen rows with the columns of a panel as the first 256 floats of `out`.

    Float32 takes 16 rows and 16 columns, and int32 takes 8 and 32. Each int32 holds four bytes: signed in the
    rows, and unsigned in the panel. The next 256 floats are working space. With float32, `depth` cache lines
    from the address `ahead` are fetched meanwhile.
    """
    _multiply_run(rows, chosen, panel, 0, min(depth, RUN), out, ahead)
    for start in range(RUN, depth, RUN):
        _multiply_run(rows, chosen, panel, start, min(depth, start + RUN), out[256:], ahead)
        store(out, 0, load(out, 0, 256) + load(out, 256, 256))


@intrinsic
def _multiply_run(
    _: Any, rows: Any, chosen: Any, panel: Any, start: Any, stop: Any, out: Any, ahead: Any
) -> Typed:
    packed = rows.dtype == types.int32
    kind, n_parts = (_INTEGERS, 2) if packed else (_FLOATS.part, 1)

    def add_product(builder: Any, total: Any, column: Any, cell: Any) -> Any:
        if packed:
            return call(builder, "llvm.x86.avx512.vpdpbusd.512", kind, total, column, cell)
        return call(builder, "llvm.fma.v16f32", kind, column, cell, total)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, which, right = (
            context.make_array(signature.args[n])(context, builder, values[n]) for n in range(3)
        )
        stride = builder.extract_value(left.shape, 1)
        starts = [
            builder.gep(left.data, [builder.mul(builder.load(builder.gep(which.data, [INDEX(n)])), stride)])
            for n in range(_SUMS // n_parts)
        ]
        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(_SUMS)]
        lines = builder.bitcast(right.data, ir.ArrayType(kind, n_parts).as_pointer())
        with cgutils.for_range(builder, values[4], values[3]) as loop:
            if not packed:
                line = builder.add(values[6], builder.shl(loop.index, loop.index.type(6)))
                read, outer_cache, data = INDEX(0), INDEX(2), INDEX(1)
                call(
                    builder,
                    "llvm.prefetch.p0",
                    ir.VoidType(),
                    builder.inttoptr(line, cgutils.voidptr_t),
                    read,
                    outer_cache,
                    data,
                )
            places = (builder.gep(lines, [loop.index, INDEX(n)]) for n in range(n_parts))
            columns = [builder.load(place, align=4) for place in places]
            for row, start in enumerate(starts):
                cell = broadcast(builder, builder.load(builder.gep(start, [loop.index])), 16)
                for column, total in zip(columns, sums[row * n_parts :], strict=False):
                    builder.store(add_product(builder, builder.load(total), column, cell), total)
        for n, total in enumerate(map(builder.load, sums)):
            place = address(context, builder, out, values[5], INDEX(0), _FLOATS, n)
            builder.store(builder.sitofp(total, _FLOATS.part) if packed else total, place, align=4)

    return types.void(rows, chosen, panel, types.intp, types.intp, out, types.intp), emit


@intrinsic
def rounded(_: Any, a: Any) -> Typed:
    return lanewise(lambda builder, part: call(builder, f"llvm.rint.{a.suffix}", a.part, part), a)


@intrinsic
def store_bytes(_: Any, array: Any, offset: Any, vector: Any) -> Typed:
    """Write whole numbers as their lowest bytes, four to each cell of an int32 array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        narrow = ir.VectorType(ir.IntType(8), 16)
        for n, part in enumerate(parts(context, builder, vector, vector, values[2])):
            place = builder.bitcast(builder.gep(start, [INDEX(4 * n)]), narrow.as_pointer())
            builder.store(builder.trunc(builder.fptosi(part, _INTEGERS), narrow), place, align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def lanes_at_most(_: Any, a: Any, b: Any) -> Typed:
    """A bit for each of up to 64 lanes, set where a ≤ b."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(
            parts(context, builder, a, a, values[0]), parts(context, builder, a, b, values[1]), strict=True
        )
        bits = ir.IntType(64)(0)
        for n, pair in enumerate(pairs):
            flags = builder.zext(
                builder.bitcast(builder.fcmp_ordered("<=", *pair), ir.IntType(16)), bits.type
            )
            bits = builder.or_(bits, builder.shl(flags, bits.type(16 * n)))
        return bits

    return types.int64(a, b), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Typed:
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def pick(_: Any, condition: Any, then: Any, otherwise: Any) -> Typed:
    """One of two 32-bit numbers, by a conditional move that the compiler may not turn into a branch."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        choice = builder.select(values[0], *(builder.bitcast(value, INDEX) for value in values[1:]))
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return builder.bitcast(choice, values[1].type)

    return then(condition, then, then), emit
