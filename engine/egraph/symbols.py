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


class Symbol:
    """An operation at exact types, or a constant when `op` is None."""

    __slots__ = ("arguments", "data", "key", "number", "op", "seal", "type")

    def __init__(self, number: int, op: Op | None, type: Type, arguments: tuple[Type, ...], seal: Seal, data: Data):
        self.number = number
        self.op = op
        self.type = type
        self.arguments = arguments
        self.seal = seal
        self.data = data
        self.key = f"{op} {type} {arguments} {seal} {data}"
        """Orders symbols alike in every run, which `number` does not."""


class Symbols:
    """Numbers count from 1, so that a negative one can mark a ban on that symbol."""

    def __init__(self) -> None:
        self._by_key: dict[tuple[object, ...], Symbol] = {}
        self.by_number: dict[int, Symbol] = {}

    def _add(
        self, key: tuple[object, ...], op: Op | None, type: Type, arguments: tuple[Type, ...], seal: Seal, data: Data
    ) -> Symbol:
        symbol = Symbol(len(self.by_number) + 1, op, type, arguments, seal, data)
        self._by_key[key] = self.by_number[symbol.number] = symbol
        return symbol

    def operation(self, signature: Signature, seal: Seal = OPEN) -> Symbol:
        key = (signature, seal)
        return self._by_key.get(key) or self._add(key, *signature, seal, None)

    def constant(self, constant: Const) -> Symbol:
        key = (constant.type, repr(constant.data))
        return self._by_key.get(key) or self._add(key, None, constant.type, (), OPEN, constant.data)
