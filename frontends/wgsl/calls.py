"""Operators, calls of built-in functions, and calls of the module's own functions."""

from collections.abc import Sequence
from typing import Final

from retint.engine.ir import Const, Function, Inst, Op, Term, Type, Value, ops, types
from retint.engine.ir.types import Buffer, Pointer
from retint.engine.semantics.arguments import ARGUMENT_CHECKS
from retint.engine.semantics.constants import EvaluationError, check_arguments, evaluate_constant
from retint.engine.semantics.overloads import Overload, is_templated, nearest_overloads, resolve

from . import subgroup_matrices, wgpu_gaps
from .buffer_views import check_view, check_view_type
from .constructors import splat
from .context import Context
from .problems import Problem, Spanned, place_of, plural
from .syntax import ast

_SHIFTS: Final = (ops.SHL, ops.SHR)


def apply(
    cx: Context,
    op: Op,
    args: tuple[Value, ...],
    written: Sequence[Spanned],
    at: Spanned,
    template: Type | None = None,
) -> Value:
    """An operator or a built-in function on `args`, which stand at `written`. Constants are evaluated."""
    constants = 0
    given = []
    for arg in args:
        given.append(arg.type)
        if isinstance(arg, Const):
            constants += 1
    is_constant = constants == len(args)
    arg_types = tuple(given)
    overload = resolve(op, arg_types, is_constant, template)
    if overload is None:
        return _as_in_wgpu(cx, op, args, written, at, _no_overload(op, arg_types, template, at))
    if extension := overload.extension or overload.feature:
        cx.require(extension, f"'{op.name}'", at)
    result = overload.result or types.VOID
    if overload.params != arg_types:
        args = tuple(
            [
                arg if arg.type is param else cx.expect(arg, param, "this argument", place)
                for arg, param, place in zip(args, overload.params, written, strict=True)
            ]
        )
    if overload.constant_params:
        _check_constant_parameters(cx, op, overload, args, written)
    try:
        if is_constant and overload.is_const:
            data = tuple([arg.data for arg in args if isinstance(arg, Const)])
            return cx.constant(result, evaluate_constant(op, overload.params, result, data))
        if constants and overload.checked:
            check_arguments(op, overload.params, tuple([arg.data if isinstance(arg, Const) else None for arg in args]))
    except EvaluationError as error:
        place, is_evaluated = (
            at if error.argument is None else written[error.argument],
            is_constant and overload.is_const,
        )
        if cx.evaluating and not cx.terms_only and _waits_in_wgpu(op, is_evaluated):
            cx.unless_wgpu(Problem(error.message, place))
            if is_evaluated:
                cx.builder.span = (at.start, at.end)
                first = cx.concrete(args[0], written[0])
                return apply(cx, op, (cx.builder.inst(ops.LET, first.type, first), *args[1:]), written, at, template)
        else:
            cx.fault(error.message, place)
            if is_evaluated:
                return cx.terms.zero(result)
    if op.symbol and result.lanes > 1 and len(args) == 2:
        left, right = args
        if left.type.lanes == 1:
            args = (splat(cx, left, result, written[0]), right)
        elif right.type.lanes == 1:
            args = (left, splat(cx, right, result, written[1]))
    elif op is ops.BITCAST and args[0].type is result:
        return args[0]
    return cx.op(op, result, args, at)


def _waits_in_wgpu(op: Op, is_evaluated: bool) -> bool:
    """Whether wgpu leaves to run time a call whose constant arguments are an error in WGSL."""
    return op.name in wgpu_gaps.NOT_EVALUATED if is_evaluated else op.name in ARGUMENT_CHECKS and op not in _SHIFTS


def _as_in_wgpu(
    cx: Context, op: Op, args: tuple[Value, ...], written: Sequence[Spanned], at: Spanned, problem: Problem
) -> Value:
    """The overloads that only wgpu has, as what they mean. Raises `problem` for any other."""
    type = args[0].type if len(args) == 1 else types.VOID
    if op.name == "sign" and type.scalar in (types.U32, types.U64) and type.lanes:
        op, more = ops.MIN, cx.terms.filled(type, 1)
    elif op.name == "subgroupBallot" and not args:
        more = cx.terms.boolean(True)
    elif op.name == "atomicLoad" and type.access == "read" and type.space == "storage" and type.store.lanes == 1:
        if not cx.features.wgpu_dialect:
            raise problem
        return cx.op(ops.LOAD, type.store, args, at)  # Atomics that can only be read are declared as numbers.
    else:
        raise problem
    cx.unless_wgpu(problem)
    return apply(cx, op, (*args, more), (*written, at), at)


def call_builtin(cx: Context, op: Op, node: ast.Call, is_statement: bool) -> Value:
    if op.traits & ops.SUBGROUP_MATRIX:
        if is_statement and not op.effects & ops.WRITES:
            raise unused_result(node)
        return subgroup_matrices.call(cx, op, node)
    template = _template_type(cx, op, node.callee) if node.callee.template or is_templated(op) else None
    if template and op.traits & ops.BUFFER:
        check_view_type(cx, template, node)
    args = tuple([cx.value(argument) for argument in node.arguments])
    result = cx.apply(op, args, node.arguments, node, template)
    if op.effects & ops.CONVERGENT:
        if op is ops.SUBGROUP_BARRIER:
            cx.unless_wgpu(Problem("WGSL has no 'subgroupBarrier'", node))
        cx.facts.stage_limits.setdefault(_stages_with(op), (f"'{op.name}'", node))
        if isinstance(result, Inst):
            result.severity = cx.filters.get(op.uniformity_rule or "")
    elif template and op.traits & ops.BUFFER:
        check_view(cx, result, node)
    elif op in ops.TEXEL_ATOMICS and not is_statement:
        raise Problem(f"'{op.name}' does not return a value", node)
    if cx.features.avoid_wgpu_gaps:
        wgpu_gaps.check_builtin(cx, op, args, result, node)
    if is_statement:
        overload = resolve(op, tuple(arg.type for arg in args), all(isinstance(arg, Const) for arg in args), template)
        if overload and overload.must_use:
            raise unused_result(node)
    return result


def _stages_with(collective: Op) -> tuple[str, ...]:
    if collective.effects & ops.SYNCHRONISES:
        return ("compute",)
    return ("compute", "fragment") if collective.traits & ops.SUBGROUP else ("fragment",)


def call_function(cx: Context, function: Function, node: ast.Call, is_statement: bool) -> Value:
    name = function.name
    if function.stage:
        raise Problem(f"'{name}' is an entry point, so it cannot be called", node.callee)
    if len(node.arguments) != len(function.params):
        message = f"'{name}' takes {plural(len(function.params), 'argument')}, but this gives {len(node.arguments)}"
        raise Problem(message, node, (f"'{name}' is declared here", place_of(function.span)))
    if is_statement and function.must_use:
        raise unused_result(node)
    args = []
    for param, argument in zip(function.params, node.arguments, strict=True):
        arg = cx.value(argument)
        if isinstance(arg, Term) and isinstance(arg.type, Pointer):
            cx.require("unrestricted_pointer_parameters", "passing a pointer to a part of a variable", argument)
        if arg.type is not param.type and not _narrows_buffer(arg.type, param.type):
            arg = cx.expect(arg, param.type, f"the argument '{param.name}' of '{name}'", argument)
        args.append(arg)
    cx.builder.span = (node.start, node.end)
    call = cx.builder.call(function, *args)
    cx.facts.calls.append((call, node))
    return call


def unused_result(node: ast.Call) -> Problem:
    return Problem(f"the result of '{node.callee.text}' must be used; assign it to '_' to ignore it", node)


def _narrows_buffer(source: Type, target: Type) -> bool:
    """Whether `source` points to a buffer that is at least as large as `target` needs."""
    if not (isinstance(source, Pointer) and isinstance(target, Pointer)):
        return False
    given, wanted = source.store, target.store
    return (
        isinstance(given, Buffer)
        and isinstance(wanted, Buffer)
        and (source.space, source.access) == (target.space, target.access)
        and (wanted.count is None or 0 < wanted.size < given.size)
    )


def _template_type(cx: Context, op: Op, name: ast.Name) -> Type:
    if not is_templated(op):
        raise Problem(f"'{op.name}' takes no template arguments", name)
    if name.template is None or len(name.template) != 1:
        raise Problem(f"'{op.name}' takes one template argument, as in '{op.name}<T>(...)'", name)
    return cx.type(name.template[0])


def _check_constant_parameters(
    cx: Context, op: Op, overload: Overload, args: Sequence[Value], written: Sequence[Spanned]
) -> None:
    for index in overload.constant_params:
        if not cx.counts_as_constant(args[index]):
            message = f"the argument '{overload.roles[index]}' of '{op.name}' must be a const-expression"
            raise Problem(message, written[index])


def _no_overload(op: Op, arg_types: tuple[Type, ...], template: Type | None, at: Spanned) -> Problem:
    names = [str(type) for type in arg_types]
    if op.symbol:
        attempt = f" {op.symbol} ".join(names) if len(names) > 1 else op.symbol + names[0]
    else:
        attempt = f"{op.name}{f'<{template}>' if template else ''}({', '.join(names)})"
    candidates = [(f"candidate: {overload}", None) for overload in nearest_overloads(op, arg_types)]
    return Problem(f"no overload matches '{attempt}'", at, *candidates)
