"""Every check of a rule file. A compile makes them on a user's files, and the tests on the built-in ones."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from retint.engine.diagnostics import CompileError, Diagnostic
from retint.engine.ir import Param, Term, Value, ops
from retint.engine.ir.builder import is_pure
from retint.engine.ir.types import VOID, Pointer, Struct, is_integer
from retint.engine.rules import Inference, Instance, Native
from retint.engine.semantics.patterns import fits

from ..wgsl.problems import Problem
from ..wgsl.syntax import ast
from . import tree
from .callables import NativeCallee
from .expressions import RESERVED
from .files import RuleFile
from .scopes import OPTION_NAMES, Switch, check_scopes

_MAX_ERRORS = 20


def check_file(file: RuleFile, switches: Callable[[str], Mapping[str, Switch]]) -> None:
    """Raises a `CompileError` with the first mistake of each declaration."""
    errors: list[Diagnostic] = []
    seen: dict[tuple[type, str], ast.Name] = {}
    for declaration in file.declarations:
        try:
            with file.reporting():
                _check_name(declaration, seen)
                file.attributes(declaration)
                if isinstance(declaration, tree.Generic):
                    _check_locals(declaration)
                if isinstance(declaration, tree.Rule):
                    check_scopes(declaration.scopes, switches)
                    check_rule(declaration, file)
                elif isinstance(declaration, tree.Helper | tree.Native):
                    _check_callee(declaration, file)
        except CompileError as error:
            places = {(found.file, found.line, found.column) for found in errors}
            errors += [found for found in error.diagnostics if (found.file, found.line, found.column) not in places]
        if len(errors) >= _MAX_ERRORS:
            break
    if errors:
        raise CompileError(errors)


def _declared_twice(name: ast.Name, first: ast.Name) -> Problem:
    return Problem(f"'{name.text}' is declared twice", name, ("it is first declared here", first))


def _check_name(declaration: tree.Declaration, seen: dict[tuple[type, str], ast.Name]) -> None:
    name = declaration.name
    if "." in name.text and not isinstance(declaration, tree.Native):
        raise Problem("only the name of a native operation starts with a target", name)
    if isinstance(declaration, tree.Helper | tree.Native):
        if name.text in RESERVED:
            raise Problem(f"'{name.text}' is built in, and cannot be declared", name)
    elif isinstance(declaration, tree.Switch) and name.text in OPTION_NAMES:
        raise Problem(f"'{name.text}' is an option of the compiler", name)
    elif (first := seen.setdefault((type(declaration), name.text), name)) is not name:
        raise _declared_twice(name, first)


def _check_locals(declaration: tree.Generic) -> None:
    declared: dict[str, ast.Name] = {}
    for name, _, _ in (*declaration.type_parameters, *declaration.parameters, *declaration.lets):
        if (first := declared.setdefault(name.text, name)) is not name:
            raise _declared_twice(name, first)


def _check_callee(declaration: tree.Helper | tree.Native, file: RuleFile) -> None:
    callee = next(found for found in file.callees(declaration.name.text) if found.declaration is declaration)
    callee.check()
    if isinstance(callee, NativeCallee) and "spelling" in file.attributes(declaration):
        _check_spelling(callee)


def _check_spelling(callee: NativeCallee) -> None:
    declaration, op = callee.declaration, callee.op
    signatures, arguments = op.signatures(), range(len(declaration.parameters))
    results = max(one.type.count if isinstance(one.type, Struct) else one.type is not VOID for one in signatures)
    fields = ["type", *map(str, arguments), *(f"r{at}" for at in range(results))]
    if op.target != "spirv":
        fields += ["args", "scalar"]
    if op.target in ("spirv", None):
        fields += [f"{at}u" for at in arguments if all(is_integer(one.arguments[at]) for one in signatures)]
        if arguments and all(isinstance(one.arguments[0], Pointer) for one in signatures):
            fields.append("scope")
    if re.search("[{}]", re.sub(rf"\{{\{{|\}}\}}|\{{({'|'.join(fields)})\}}", "", op.spelling)):
        listed = ", ".join(f"{{{field}}}" for field in fields)
        at = next(attribute for attribute in declaration.attributes if attribute.name == "spelling")
        raise Problem(f"this spelling may hold only {listed}, and doubled braces", at)


def check_rule(declaration: tree.Rule, file: RuleFile) -> None:
    rule = file.rule(declaration, file.tier)
    for instance in rule.instances():
        if instance.left.op.name != rule.root:
            message = f"the left side is a different operation with {instance.label}: write a rule for each"
            raise Problem(
                message if instance.label else f"a rule cannot replace this {instance.left.op}", declaration.left
            )
        _check_left(instance, declaration)
        if isinstance(instance, Instance):
            _check_right(instance, declaration)
        if rule.is_fast_math:
            _check_fast_math(instance, declaration)


def _check_fast_math(instance: Instance | Inference, declaration: tree.Rule) -> None:
    at = next(attribute for attribute in declaration.attributes if attribute.name == "fast_math")
    if isinstance(instance, Inference):
        raise Problem(f"guards rest on a {declaration.kind}, so it must hold exactly", at)
    if instance.rule.tolerance is not None:
        raise Problem("a rule has '@fast_math' or '@tolerance', not both", at)
    for part in _parts([instance.left, instance.right]):
        if _has_effects(part) or not part.type.scalar:
            culprit = _op(part) or part.name
            raise Problem(f"a '@fast_math' rule is about scalars, vectors and matrices alone, so not '{culprit}'", at)
        if isinstance(part, Term) and isinstance(part.op, Native):
            definition = part.op.definition(part.type, part.argument_types())
            if definition.precondition:
                raise Problem(f"'{part.op}' has a precondition, which rounding might break in a '@fast_math' rule", at)


def _check_left(instance: Instance | Inference, declaration: tree.Rule) -> None:
    left, written = instance.left, declaration.left
    parts = _parts([left, *instance.premises[:1]] if isinstance(instance, Inference) else [left])
    others = [*filter(None, [declaration.condition]), *(let.value for let in declaration.lets)]
    if isinstance(declaration.right, ast.Expression):
        others.append(declaration.right)
    else:
        others += [formula for _, formula in declaration.right if formula]
        others += [subject for subject, _ in declaration.right if declaration.kind == "fact"]
        others += declaration.premises
    used = {name.text for expression in others for name in tree.names_in(expression)}
    for param, parameter in zip(instance.params, declaration.parameters, strict=True):
        if param not in parts and param.name in used:
            raise Problem(f"'{param.name}' is not on the left side, so nothing gives it a value", parameter.name)
    if "keep" in (name for side in (written, *declaration.premises) for name in tree.callees_in(side)) or (
        isinstance(instance, Instance) and any(_op(part) is ops.KEEP for part in parts)
    ):
        raise Problem("'keep' belongs on the right side", written)
    if isinstance(instance, Inference) and instance.premises:
        if instance.conclusions and declaration.condition:
            note = ("to decide a condition from others, write a rule whose right side is 'true'", None)
            raise Problem("a fact's 'when' is only for its limits", declaration.condition, note)
        spoken_of = [*instance.premises, *instance.conclusions, *(limit.subject for limit in instance.limits)]
        if effect := next(filter(_has_effects, _parts(spoken_of)), None):
            raise Problem(f"'{_op(effect)}' has effects, so no fact can speak of it", written)
    elif isinstance(instance, Instance) and _has_effects(left):
        arguments = [arg for call in (left, *instance.earlier_calls) for arg in call.args]
        is_plain = all(isinstance(arg, Param) or _has_effects(arg) for arg in arguments)
        if not is_plain or len(set(arguments)) < len(arguments):
            message = f"'{left.op}' has effects, so its arguments must be distinct parameters, or other such calls"
            raise Problem(message, written)
        if declaration.kind != "polyfill":
            raise Problem(f"'{left.op}' has effects, so only a polyfill can replace it", declaration.name)
        if declaration.condition:
            raise Problem(f"'{left.op}' has effects, so this rule can have no condition", declaration.condition)
    elif effect := next(filter(_has_effects, _parts(left.args)), None):
        message = f"'{_op(effect)}' has effects, so it can only be the root of the left side, or given to such a call"
        raise Problem(message, written)


def _check_right(instance: Instance, declaration: tree.Rule) -> None:
    written = declaration.right
    assert isinstance(written, ast.Expression)
    parts = _parts([instance.right, *filter(None, [instance.condition])])
    if not _has_effects(instance.left) and (effect := next(filter(_has_effects, parts), None)):
        raise Problem(f"'{_op(effect)}' has effects, and the left side has none", written)
    for op in map(_op, [*parts, *_parts([instance.left])]):
        if isinstance(op, Native) and op.target and set(instance.rule.targets) - {op.target}:
            raise Problem(f"'{op}' exists only in {op.target}, but this rule holds for other targets", declaration.name)
    is_banned = declaration.kind == "polyfill" and instance.condition is None
    if is_banned and any(fits(instance.left, part, instance.constants) for part in _parts([instance.right], ops.KEEP)):
        note = ("to leave it as it is written, put it inside 'keep(...)'", None)
        raise Problem("this polyfill brings back its own left side, which it bans", written, note)


def _op(value: Value) -> ops.Op | None:
    return value.op if isinstance(value, Term) else None


def _has_effects(value: Value) -> bool:
    return isinstance(value, Term) and not is_pure(value.op, value.args)


def _parts(roots: Iterable[Value], closed: ops.Op | None = None) -> dict[Value, None]:
    """Those values and all that they are made of, but for what is inside the operation `closed`."""
    found: dict[Value, None] = {}
    pending = list(roots)
    while pending:
        if (value := pending.pop()) not in found:
            found[value] = None
            if isinstance(value, Term) and value.op is not closed:
                pending += value.args
    return found
