"""The typed intermediate representation. Start with `values.py`."""

from . import ops, types
from .builder import Builder
from .module import Function, Module, Stage
from .ops import Op
from .terms import Terms
from .types import Type
from .values import (
    Block,
    Call,
    Const,
    Data,
    Global,
    If,
    Inst,
    Loop,
    Node,
    Override,
    Param,
    Selectors,
    Switch,
    Term,
    Value,
)

__all__ = [
    "Block",
    "Builder",
    "Call",
    "Const",
    "Data",
    "Function",
    "Global",
    "If",
    "Inst",
    "Loop",
    "Module",
    "Node",
    "Op",
    "Override",
    "Param",
    "Selectors",
    "Stage",
    "Switch",
    "Term",
    "Terms",
    "Type",
    "Value",
    "ops",
    "types",
]
