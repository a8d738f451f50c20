"""Overload resolution over the table in `signatures.py`, for WGSL and for rules alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from ..ir import ops
from ..ir.ops import Op
from ..ir.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    ATOMIC_SCALARS,
    BOOL,
    FLOATS,
    I32,
    INTEGERS,
    SCALARS,
    U64,
    WIDE_SCALARS,
    WORD_INTEGERS,
    Array,
    Atomic,
    Buffer,
    Matrix,
    Pointer,
    Struct,
    Texture,
    Type,
    Vector,
    is_wide,
    matrix,
    nested_types,
    pointer,
    vector,
    with_scalar,
)
from .arguments import ARGUMENT_CHECKS
from .conversions import conversion_rank, exchange_result, frexp_result, modf_result
from .signatures import Form, Pattern, forms, pattern

T = TypeVar("T")

_NUMBERS = tuple(scalar for scalar in SCALARS.values() if scalar is not BOOL)
_WORDS = tuple(scalar for scalar in _NUMBERS if scalar.width == 32)
# Scalars stand in the order in which an abstract value prefers them.
_DOMAINS: dict[str, tuple[object, ...]] = {
    "scalar": (*_NUMBERS, BOOL),
    "numeric": _NUMBERS,
    "signed": tuple(scalar for scalar in _NUMBERS if scalar.is_signed),
    "integer": (ABSTRACT_INT, *INTEGERS),
    "float": (ABSTRACT_FLOAT, *FLOATS),
    "concrete_numeric": (*INTEGERS, *FLOATS),
    "concrete_integer": INTEGERS,
    "concrete_float": FLOATS,
    "word": _WORDS,
    "word_integer": WORD_INTEGERS,
    "wide": WIDE_SCALARS,
    "atomic": ATOMIC_SCALARS,
    "texel": (*_WORDS, U64),
    "atomic_texel": (*WORD_INTEGERS, U64),
    "access": ("read", "write", "read_write", "atomic"),
    "readable": ("read", "read_write", "atomic"),
    "writable": ("write", "read_write", "atomic"),
    "buffer_space": ("storage", "uniform", "workgroup"),
    "atomic_space": ("storage", "workgroup"),
}
_DESCRIPTIONS = {"type": "any type", "constructible": "a constructible type", "texel": "the texel's channel type"}
_GENERATORS: dict[Pattern, Callable[..., Type]] = {
    "vec": lambda count, element: vector(element, int(count)),
    "mat": lambda columns, rows, element: matrix(element, int(columns), int(rows)),
    "ptr": pointer,
    "__frexp_result": frexp_result,
    "__modf_result": modf_result,
    "__atomic_compare_exchange_result": exchange_result,
}


class Overload(NamedTuple):
    """The overload that a call resolves to."""

    params: tuple[Type, ...]
    """The type that each argument converts to."""
    result: Type | None
    roles: tuple[str, ...]
    """The names of the parameters."""
    is_const: bool
    must_use: bool
    extension: str | None
    """What `enable` must name."""
    feature: str | None
    """The language extension that it belongs to."""
    constant_params: tuple[int, ...]
    """The positions whose arguments must be const-expressions."""
    limits: tuple[tuple[int, int, int], ...]
    """A position, and the lowest and highest value of a constant there."""
    checked: bool
    """Whether `check_arguments` has anything to test."""


@lru_cache(maxsize=256)
def is_templated(op: Op) -> bool:
    """Whether a call names a type, as `bitcast<T>` does."""
    return op.name in ops.BUILTINS and any(form.template for form in forms(op.name))


@lru_cache(maxsize=256)
def checks_operands(op: Op) -> bool:
    """Whether a constant may be refused as an operand that could also be a run-time value."""
    known = forms(op.name) if op.name in ops.BUILTINS else ()
    parameters = (parameter for form in known for parameter in form.parameters)
    return op.name in ARGUMENT_CHECKS or any(parameter.limits and not parameter.constant for parameter in parameters)


def _constructible(type: Type) -> bool:
    return all(
        isinstance(part.count, int) if isinstance(part, Array) else isinstance(part, Struct) or part.scalar is not None
        for part in nested_types(type)
    )


def _parts(type: object) -> tuple[object, ...]:
    """A type in the form of a pattern."""
    if isinstance(type, Vector):
        return ("vec", str(type.count), type.element)
    if isinstance(type, Matrix):
        return ("mat", str(type.count), str(type.rows), type.scalar)
    if isinstance(type, Texture):
        return (type.family, type.sampled, type.access) if type.format else (type.family, type.sampled)
    if isinstance(type, Pointer):
        return ("ptr", type.space, type.store, type.access)
    if isinstance(type, Atomic):
        return ("atomic", type.element)
    return ("array", type.element) if isinstance(type, Array) and type.count is None else ()


def _converts(found: object, wanted: object) -> bool:
    if isinstance(found, Type) and isinstance(wanted, Type):
        return conversion_rank(found, wanted) is not None
    return found == wanted


class _Match:
    """What the variables of one form may still be, as arguments are fitted to it."""

    def __init__(self, form: Form, constant: bool) -> None:
        self.domains = form.domains
        self.constant = constant
        self.options: dict[str, list[Any]] = {}

    def fits(self, wanted: Pattern, found: object) -> bool:
        if not isinstance(wanted, str):
            parts = _parts(found)
            return len(parts) == len(wanted) and all(map(self.fits, wanted, parts))
        if wanted == "int":
            return found is ABSTRACT_INT or found in WORD_INTEGERS
        if wanted in SCALARS:
            return bool(self._feasible(found, [SCALARS[wanted]]))
        if not wanted[0].isupper():
            return wanted == ("buffer" if isinstance(found, Buffer) else str(found))
        domain = self.domains.get(wanted, "")
        if domain == "constructible" and not (isinstance(found, Type) and _constructible(found)):
            return False
        options = self._feasible(found, self.options.get(wanted) or list(_DOMAINS.get(domain, [found])))
        if options:
            self.options[wanted] = options
        return bool(options)

    def _feasible(self, found: object, options: list[Any]) -> list[Any]:
        barred = () if self.constant else (ABSTRACT_INT, ABSTRACT_FLOAT)
        return [option for option in options if option not in barred and _converts(found, option)]

    def build(self, wanted: Pattern) -> Any:
        if not isinstance(wanted, str):
            return _GENERATORS[wanted[0]](*map(self.build, wanted[1:]))
        return self.options[wanted][0] if wanted in self.options else SCALARS.get(wanted, wanted)

    def parameter(self, wanted: Pattern, found: Type) -> Type:
        """The type that an argument converts to."""
        if found.scalar is None or not found.scalar.abstract:
            return found
        element = wanted if isinstance(wanted, str) else wanted[-1]
        return with_scalar(found, I32 if element == "int" else self.build(element))


def _candidate(op: Op, form: Form, types: tuple[Type, ...], constant: bool, template: Type | None) -> Overload | None:
    if len(form.parameters) != len(types) or (form.template is None) != (template is None):
        return None
    match = _Match(form, constant)
    if form.template and not match.fits(pattern(form.template), template):
        return None
    pairs = list(zip(form.parameters, types, strict=True))
    if not all(match.fits(parameter.pattern, type) for parameter, type in pairs):
        return None
    limits = tuple((index, *p.limits) for index, p in enumerate(form.parameters) if p.limits)
    return Overload(
        params=tuple(match.parameter(parameter.pattern, type) for parameter, type in pairs),
        result=match.build(pattern(form.result)) if form.result else None,
        roles=tuple(parameter.role for parameter in form.parameters),
        is_const="const" in form.attributes,
        must_use="must_use" in form.attributes,
        extension=form.attributes.get("enable"),
        feature=form.attributes.get("requires"),
        constant_params=tuple(index for index, parameter in enumerate(form.parameters) if parameter.constant),
        limits=limits,
        checked=bool(limits) or op.name in ARGUMENT_CHECKS,
    )


# Bounded, since pointer types in the keys keep a shader's own structs alive.
@lru_cache(maxsize=4096)
def resolve(
    op: Op, arg_types: tuple[Type, ...], constant: bool = False, template: Type | None = None
) -> Overload | None:
    """The best overload, if any. Abstract ones count only if `constant`: every argument is a const-expression."""
    best, best_rank = None, 0
    for form in forms(op.name):
        overload = _candidate(op, form, arg_types, constant, template)
        # Or `bitcast<vec2u>(1)`, which WGSL refuses, would take its number for one of 64 bits.
        if overload and not (op is ops.BITCAST and is_wide(overload.params[0]) and not is_wide(arg_types[0])):
            rank = sum(conversion_rank(*pair) or 0 for pair in zip(arg_types, overload.params, strict=True))
            if rank == 0:
                return overload
            if best is None or rank < best_rank:
                best, best_rank = overload, rank
    return best


def argument_roles(op: Op, arg_types: tuple[Type, ...]) -> tuple[str, ...]:
    """The parameter names of a valid call, such as `("texture", "sampler", "coords", "offset")`."""
    overload = resolve(op, arg_types)
    if overload:
        return overload.roles
    for form in forms(op.name):
        if form.template and len(form.parameters) == len(arg_types):
            return tuple(parameter.role for parameter in form.parameters)
    raise ValueError(f"no overload of {op} takes {arg_types}")


def by_role(op: Op, arg_types: tuple[Type, ...], args: Iterable[T]) -> dict[str, T]:
    """Whatever stands for the arguments of a valid call, by their `argument_roles`."""
    return dict(zip(argument_roles(op, arg_types), args, strict=True))


@lru_cache(maxsize=256)
def _descriptions(op: Op, with_extensions: bool) -> list[tuple[Form, str]]:
    """What only extensions have would be noise to most readers."""
    hidden = () if with_extensions else (*WIDE_SCALARS, "atomic")
    shown = [form for form in forms(op.name) if with_extensions or "wide" not in form.domains.values()]
    return [(form, _describe(op, form, hidden)) for form in shown]


def _describe(op: Op, form: Form, hidden: tuple[object, ...]) -> str:
    name = f"operator {op.symbol} " if op.symbol else op.name + (f"<{form.template}>" if form.template else "")
    parameters = ", ".join(p.text if op.symbol else f"{p.role}: {p.text}" for p in form.parameters)
    clauses = []
    for variable, domain in form.domains.items():
        *most, last = (str(each) for each in _DOMAINS.get(domain, [domain]) if each not in hidden)
        clauses.append(f"{variable} is {_DESCRIPTIONS.get(domain) or ', '.join(most) + ' or ' + last}")
    if any(p.text == "int" or "<int>" in p.text for p in form.parameters):
        clauses.append("each int is i32 or u32")
    result = f" -> {form.result}" if form.result else ""
    return f"{name}({parameters}){result}" + (f" where {'; '.join(clauses)}" if clauses else "")


def nearest_overloads(op: Op, arg_types: tuple[Type, ...]) -> list[str]:
    """The three signatures that come closest to a call that fits none, in words for a diagnostic."""

    def distance(form: Form) -> int:
        match, misfits = _Match(form, constant=True), 0
        for parameter, type in zip(form.parameters, arg_types, strict=False):
            if not match.fits(parameter.pattern, type):
                head = None if isinstance(parameter.pattern, str) else parameter.pattern[0]
                same_shape = head == next(iter(_parts(type)), None)
                misfits += 8 if isinstance(type, Texture) else 2 if same_shape else 3
        return misfits + 3 * abs(len(form.parameters) - len(arg_types))

    described = _descriptions(op, any("64" in type.name for type in arg_types))
    return [text for _, text in sorted(described, key=lambda each: distance(each[0]))[:3]]
