"""The rules of `bufferView` and `bufferArrayView` that depend on the layout of the viewed type."""

from retint.engine.ir import Const, Term, Type, Value
from retint.engine.ir.types import Array, Pointer, Struct
from retint.engine.ir.walk import root_of

from . import limits, traits
from .context import Context
from .predeclared import check_store_type
from .problems import Problem
from .syntax import ast


def check_view_type(cx: Context, type: Type, node: ast.Call) -> None:
    name = node.callee.text
    cx.traits.refuse(
        type, traits.NOT_HOST_SHAREABLE | traits.ATOMIC | traits.BUFFER, f"viewed by '{name}'", node.callee
    )
    if name == "bufferArrayView" and not cx.traits[type] & traits.RUNTIME_SIZED:
        raise Problem(f"'{name}' needs a type that ends in a runtime-sized array, not '{type}'", node.callee)


def check_view(cx: Context, view: Value, node: ast.Call) -> None:
    """Checks the offset and size of a view where they are constant."""
    assert isinstance(view, Term) and isinstance(view.type, Pointer)
    buffer, *extent = view.args
    assert isinstance(buffer.type, Pointer)
    type = view.type.store
    check_store_type(cx, type, view.type.space, view.type.access, node.callee)
    offset, size = [*(value.data if isinstance(value, Const) else None for value in extent), None][:2]
    start, stride = _tail(type)
    needed = start + stride

    if offset is not None and (offset < 0 or offset % type.align):
        cx.fault(f"the offset must be a non-negative multiple of {type.align}, not {offset}", node.arguments[1])
    if size is not None:
        if size < needed:
            cx.fault(f"the size must be at least {needed} to hold one element, not {size}", node.arguments[2])
        if (size - start) % stride:
            wanted = f"{start} plus " * bool(start) + f"a multiple of {stride}"
            cx.fault(f"the size must be {wanted}, not {size}", node.arguments[2])
        needed = size
    needed += offset or 0
    available = buffer.type.store.size or limits.TYPE_BYTES
    if needed > available:
        cx.fault(f"this view needs {needed} bytes, but the buffer has at most {available}", node)
    if cx.evaluating:
        cx.facts.views.append((root_of(buffer), needed, node))


def _tail(type: Type) -> tuple[int, int]:
    """Where the runtime-sized array in a type starts, and its stride; or 0 and the size of any other type."""
    start, last = (type.members[-1].offset, type.members[-1].type) if isinstance(type, Struct) else (0, type)
    return (start, last.stride) if isinstance(last, Array) and last.count is None else (0, type.size)
