"""The WGSL back end."""

from __future__ import annotations

from ...ir import Module
from ...options import Options
from ...transforms.manager import DataMap
from ..bindings import assign_slots, report_bindings
from ..target import Output, Target
from .early_expressions import NoteEarlyExpressions
from .legalise import legalise
from .printer import WgslPrinter


def _emit(module: Module, options: Options, data: DataMap) -> Output[str]:
    operations = legalise(module, data)
    slots = assign_slots(module, data, options.bindings, lambda each: None if each.space == "immediate" else "any")
    printer = WgslPrinter(module, slots, operations)
    code = printer.program()
    bindings = report_bindings(module, data, slots, printer.name_of, spaces=True)
    return Output(code, printer.entry_point_names(), bindings, printer.warnings)


TARGET = Target(
    "wgsl",
    lambda options: [],
    _emit,
    guards=False,
    discard_terminates=lambda options: False,
    keeps_overrides=True,
    preparation=(NoteEarlyExpressions(),),
)
