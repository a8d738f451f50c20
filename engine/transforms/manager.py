"""Transforms, the data that they exchange, and the manager that runs them in order."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

from ..diagnostics import CompileError, Diagnostic
from ..ir import Module
from ..ir.clone import clone
from ..library_call import library_call
from ..verify.contract import Contract
from ..verify.trail import Trail

T = TypeVar("T")


class DataMap:
    """Holds at most one object of each class: the inputs of transforms, and what they report."""

    def __init__(self, *items: object) -> None:
        self._items: dict[type, Any] = {type(item): item for item in items}

    def add(self, item: object) -> None:
        self._items[type(item)] = item

    def get(self, kind: type[T]) -> T | None:
        return self._items.get(kind)

    def ensure(self, kind: type[T]) -> T:
        """The object of that class, which is made without arguments if there is none yet."""
        if kind not in self._items:
            self.add(kind())
        return self[kind]

    def __getitem__(self, kind: type[T]) -> T:
        item: T = self._items[kind]
        return item

    def __contains__(self, kind: type) -> bool:
        return kind in self._items

    def __iter__(self) -> Iterator[object]:
        return iter(self._items.values())


@dataclass(frozen=True)
class Result:
    module: Module
    data: DataMap


class Transform:
    """One change to a module. Implement `apply`, and call `run`."""

    requires: ClassVar[tuple[type[Transform], ...]] = ()
    """The transforms that must have run on the module before this one."""
    capabilities: ClassVar[frozenset[str]] = frozenset()
    """What it may leave in the IR beyond WGSL: see `semantics/validate.py`."""
    contract: Contract = Contract()
    """What `verify` holds it to. By default, each invocation must do what it did."""
    keeps_meaning: ClassVar[bool] = True
    """False is short for `Contract("nothing")`."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return self.name

    @abstractmethod
    def apply(self, module: Module, data: DataMap) -> None:
        """Changes `module` in place. To refuse it, raise `module.source.error(message, span)`."""
        raise NotImplementedError(f"{self.name} must define apply")

    @library_call
    def run(self, module: Module, data: DataMap | None = None) -> Result:
        """Transforms a copy of `module`."""
        if not isinstance(module, Module):
            raise TypeError(f"run takes a Module, as retint.parse gives, not {type(module).__name__}")
        result = Result(clone(module), DataMap(*(data or ())))
        Manager([self]).apply(result.module, result.data)
        return result


class Manager(Transform):
    """Runs `transforms` in order, and stops at the first that fails.

    After each one, `validate` checks the IR, `verify` checks that it kept its contract, and `dump` is given the
    transform's name and the IR as text.
    """

    validate_by_default: ClassVar[bool] = False

    def __init__(
        self,
        transforms: Iterable[Transform] = (),
        *,
        validate: bool | None = None,
        verify: bool = False,
        dump: Callable[[str, str], object] | None = None,
    ) -> None:
        self.transforms = list(transforms)
        self.validate = self.validate_by_default if validate is None else validate
        self.verify = verify
        self.dump = dump

    def __repr__(self) -> str:
        return f"Manager({self.transforms})"

    def add(self, transform: Transform) -> None:
        self.transforms.append(transform)

    def apply(self, module: Module, data: DataMap) -> None:
        trail = data.get(Trail)
        for transform in self.transforms:
            if not isinstance(transform, Transform):
                raise TypeError(f"a Manager takes instances of Transform, not {transform!r}")
            if isinstance(transform, Manager):
                validate, verify = self.validate or transform.validate, self.verify or transform.verify
                inner = Manager(
                    transform.transforms, validate=validate, verify=verify, dump=transform.dump or self.dump
                )
                inner.apply(module, data)
                trail = data.get(Trail)  # One of its own has missed those steps.
                continue
            trail = trail or (Trail(module, data) if self.verify else None)
            try:
                self._step(transform, module, data, trail)
            except CompileError as error:
                note = Diagnostic("info", f"in the transform {transform.name}")
                raise CompileError(replace(found, notes=(*found.notes, note)) for found in error.diagnostics) from None

    def _step(self, transform: Transform, module: Module, data: DataMap, trail: Trail | None) -> None:
        for needed in transform.requires:
            if needed not in module.history and not any(issubclass(ran, needed) for ran in module.history):
                raise module.source.error(f"{needed.__name__} must run before {transform.name}")
        contract = transform.contract if transform.keeps_meaning else Contract("nothing")
        transform.apply(module, data)
        module.history.append(type(transform))
        module.capabilities |= transform.capabilities
        module.guards.update(contract.guards, contract.device)
        # These three are imported late, since an ordinary compile needs none of them.
        if self.dump:
            from ..ir.dump import dump

            self.dump(transform.name, dump(module))
        if self.validate:
            from ..semantics.validate import validate

            validate(module)
        step = trail.add(transform.name, contract, module, data) if trail else None
        if trail and Trail not in data:
            from ..verify.steps import Verdicts, verify_step

            verify_step(transform.name, step, module, data.ensure(Verdicts))
