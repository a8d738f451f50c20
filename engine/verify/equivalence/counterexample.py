"""Searches for inputs on which the two sides part, and makes them small."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from ...diagnostics import Diagnostic
from ...ir import Const
from ...ir.types import U32, Buffer, Type, array
from ...ir.walk import values_in
from ...semantics.algebra import Value, scalars_of
from ...semantics.concrete import CONCRETE, to_bits
from ..interface import override_port
from ..interpreter import RunError
from ..interpreter.memory import locate
from ..interpreter.world import least_size
from .proof import Problem
from .replay import Parting, replay
from .trials import Hints, Trial, scalars_in, tail_stride, value_of

_TRIALS = 200
_WORK = 400_000
"""Interpreter steps for the search, and as many again for shrinking."""
_SHOWN = 12


@dataclass(frozen=True)
class Counterexample:
    """Inputs on which the two sides were run and seen to differ. Print it for a summary."""

    message: str
    """The first difference, such as "output[1] is 2 before and 1 after"."""
    before: Diagnostic | None
    after: Diagnostic | None
    """The statement on each side that made it, if one did."""
    resources: dict[str, Value]
    inputs: dict[str, Value]
    overrides: dict[str, Value]
    """These three are by name, in the forms that `retint.run` takes."""
    invocation: dict[str, Value]
    """The builtins that say which invocation or workgroup it was."""
    summary: tuple[str, ...] = field(repr=False, default=())

    def __str__(self) -> str:
        places = [
            f"{side}: {at.file}:{at.line}:{at.column}: {at.source_line.strip()}"
            for side, at in (("before", self.before), ("after", self.after))
            if at
        ]
        return "\n  ".join([self.message, *places, *(f"with {line}" for line in self.summary)])


class Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.tried = 0
        """How many trials ran to the end on both sides."""
        self.obstacle = ""
        """Why the last trial that said nothing did so."""
        self._work = 0
        sides = (problem.before, problem.after)
        self._notable: dict[str, list[Value]] = {}
        for value in values_in(inst for side in sides for inst in side.instructions):
            if isinstance(value, Const) and value.type.scalar:
                self._notable.setdefault(value.type.scalar.name, []).extend(scalars_of(value.data))
        overrides = [override for side in sides for override in side.module.overrides]
        needed = {override_port(override).key for override in overrides if override.default is None}
        self._defaulted = {override_port(override).key for override in overrides} - needed

    def _replay(self, trial: Trial) -> tuple[Parting, dict[str, Value]] | None:
        try:
            found = replay(self.problem, trial)
        except RunError as error:
            self.obstacle = str(error)
            return None
        finally:
            self._work += trial.steps + sum(min(len(data), 8192) for _, data in trial.data.values()) // 8
        self.tried += 1
        return found

    def run(self, hints: Sequence[Hints], trials: int = _TRIALS) -> Counterexample | None:
        """`hints` come from the solver's models, and are tried first."""
        self._work = 0
        for seed, hint in chain(((seed, hint) for hint in hints for seed in (0, 1)), ((n, {}) for n in range(trials))):
            trial = Trial(seed, self._notable, self._defaulted, hint)
            if found := self._replay(trial):
                return self._described(*self._shrunk(trial, found))
            if self._work > _WORK:
                break
        return None

    def _shrunk(self, trial: Trial, found: tuple[Parting, dict[str, Value]]) -> tuple[Trial, Parting, dict[str, Value]]:
        self._work = 0
        for key in list(trial.data):
            candidates = _simpler(trial, key)
            accepted = None
            while self._work < _WORK:
                try:
                    data = candidates.send(accepted)
                except StopIteration:
                    break
                smaller = replace(trial, data={**trial.data, key: (trial.data[key][0], data)}, steps=0)
                again = self._replay(smaller)
                # A buffer that is cut too short shows a difference of another kind.
                accepted = again is not None and _strays(again[0]) <= _strays(found[0])
                if again and accepted:
                    trial, found = smaller, again
        return trial, *found

    def _described(self, trial: Trial, parting: Parting, invocation: dict[str, Value]) -> Counterexample:
        sources = (self.problem.before.module.source, self.problem.after.module.source)
        before, after = (
            span and source.note(parting.message, span) for source, span in zip(sources, parting[1:], strict=True)
        )
        resources = {port.name: handle for port, handle in trial.handles.values()}
        inputs: dict[str, Value] = {}
        overrides: dict[str, Value] = {}
        summary = [f"{name} = {value}" for name, value in invocation.items()]
        for key, (port, data) in trial.data.items():
            if key != port.key:
                continue
            if key in trial.buffers:
                resources[port.name] = data
                summary.append(f"{port.name}: {_contents(port.type, data)}")
            else:
                value = value_of(port.type, data)
                (overrides if key.startswith("override ") else inputs)[port.name] = value
                summary.append(f"{port.name} = {value}")
        return Counterexample(parting.message, before, after, resources, inputs, overrides, invocation, tuple(summary))


def _strays(parting: Parting) -> bool:
    return "out of range" in parting.message


def _simpler(trial: Trial, key: str) -> Generator[bytes, bool | None, None]:
    """Simpler contents for one input, each answered by whether it will do: zeros, fewer elements, small numbers."""
    port, data = trial.data[key]
    spans = [(0, len(data))]
    while spans:
        start, end = spans.pop()
        zeroed = data[:start] + bytes(end - start) + data[end:]
        if zeroed != data:
            if (yield zeroed):
                data = zeroed
            elif end - start > 4:
                middle = start + (end - start) // 8 * 4
                spans += [(start, middle), (middle, end)] if middle > start else []
    if stride := tail_stride(port.type):
        for length in (4, 8, 16, 64, 256):
            size = least_size(port.type) + (length - 1) * stride
            if size < len(data) and not any(data[size:]) and (yield data[:size]):
                data = data[:size]
    for at, type in _nonzero(port.type, data):
        for number in (1, 2, 3):
            bits = to_bits(type.name, CONCRETE.of(type.name).const(number)).to_bytes(type.size, "little")
            simple = data[:at] + bits + data[at + type.size :]
            if simple == data or (yield simple):
                data = simple
                break


def _nonzero(type: Type, data: bytes) -> list[tuple[int, Type]]:
    scalars = islice(scalars_in(type, len(data)), 1 << 16)
    return [(at, scalar) for at, scalar in scalars if any(data[at : at + scalar.size])]


def _contents(type: Type, data: bytes) -> str:
    type = array(U32) if isinstance(type, Buffer) else type
    found = _nonzero(type, data)
    shown = [
        f"{locate(type, at)[0]} = {value_of(scalar, data[at : at + scalar.size])}".strip()
        for at, scalar in found[:_SHOWN]
    ]
    more = [f"{len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
    return f"{len(data)} bytes of zeros" + (f", but {', '.join([*shown, *more])}" if found else "")
