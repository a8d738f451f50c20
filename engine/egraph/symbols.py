"""The labels of e-nodes. egglog sees only their numbers, so no text of a user's ever reaches it."""

from __future__ import annotations

from typing import Final, TypeAlias

from ..ir import Const, Data, Op, Type
from ..rules import Signature

Seal: TypeAlias = int
OPEN: Final = 0
KEPT: Final = 1
"""Written inside a `keep`. Only the target's own polyfills apply, without which it would give a wrong value."""
FINAL: Final = 2
"""Written inside a `keep` in one of the target's own rules. No rule applies."""


class Label:
    """An operation at exact types, under a seal. It is looked up so often that it keeps its hash."""

    __slots__ = ("_hash", "seal", "signature")

    def __init__(self, signature: Signature, seal: Seal) -> None:
        self.signature = signature
        self.seal = seal
        self._hash = hash((signature, seal)) & 0x3FFFFFFF

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Label) and self.seal == other.seal and self.signature == other.signature


class Symbol:
    """An operation with a label, or a constant, whose `label` and `op` are None."""

    __slots__ = ("arguments", "data", "key", "label", "number", "op", "type")

    def __init__(self, number: int, label: Label | None, type: Type, data: Data) -> None:
        self.number = number
        self.label = label
        self.op: Op | None = label.signature.op if label else None
        self.type = type
        self.arguments = label.signature.arguments if label else ()
        self.data = data
        self.key = f"{self.op} {type} {self.arguments} {label.seal if label else OPEN} {data}"
        """Orders symbols alike in every run, which `number` does not."""


class Symbols:
    """Numbers count from 1, so that a negative one can mark a ban on that symbol."""

    def __init__(self) -> None:
        self._by_key: dict[object, Symbol] = {}
        self.by_number: dict[int, Symbol] = {}

    def _add(self, key: object, label: Label | None, type: Type, data: Data) -> Symbol:
        symbol = Symbol(len(self.by_number) + 1, label, type, data)
        self._by_key[key] = self.by_number[symbol.number] = symbol
        return symbol

    def operation(self, label: Label) -> Symbol:
        return self._by_key.get(label) or self._add(label, label, label.signature.type, None)

    def constant(self, constant: Const) -> Symbol:
        key = (constant.type, repr(constant.data))
        return self._by_key.get(key) or self._add(key, None, constant.type, constant.data)
