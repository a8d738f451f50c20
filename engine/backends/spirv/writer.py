"""Writes a whole module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...ir import Const, Function, Global, Module, Type
from ...ir.walk import reachable
from .binary import Binary, InstructionTooLong
from .declarations import Declarations
from .interface import Interface
from .layouts import Layouts
from .statements import FunctionWriter


class ModuleWriter:
    """What the functions of one module share. Unless `discard_terminates`, `discard` demotes to a helper."""

    def __init__(
        self, module: Module, version: int, slots: Mapping[Global, tuple[int, int]], *, discard_terminates: bool
    ) -> None:
        self.module = module
        self.source = module.source
        self.discard_terminates = discard_terminates
        self.binary = Binary(version)
        self.declarations = Declarations(self.binary)
        self.layouts = Layouts(self.declarations)
        self.interface = Interface(self.declarations, slots)
        self.functions: dict[Function, tuple[int, dict[int, None]]] = {}
        """The id of each, and the module-scope variables that it uses."""
        self.synchronised_spaces: dict[str, None] = {}
        """The address spaces that a barrier is about."""
        self._constants: dict[Const, int] = {}
        self._tables: dict[int, int] = {}

    def constant(self, constant: Const) -> int:
        id = self._constants.get(constant)
        if id is None:
            id = self._constants[constant] = self.declarations.constant(constant.type, constant.data)
        return id

    def table(self, constant: int, type: Type) -> int:
        """A private variable that holds a constant, so that it can be indexed."""
        if constant not in self._tables:
            self._tables[constant] = self.declarations.variable("private", self.declarations.type(type), constant)
        return self._tables[constant]

    def write(self, stage_variables: Mapping[Function, Sequence[Global]]) -> bytes:
        entry_points = self.module.entry_points
        if not entry_points:
            raise self.source.error("SPIR-V for Vulkan needs an entry point, and this module has none")
        for function in reachable(self.module, entry_points):
            code = FunctionWriter(self)
            id = code.write(function)
            self.functions[function] = id, code.used_variables
            if function.stage:
                self.interface.entry_point(function, id, stage_variables[function], code.used_variables)
        for space in self.synchronised_spaces:
            self.interface.make_coherent(space)
        try:
            return self.binary.assemble()
        except InstructionTooLong:
            message = "an array, struct, switch or entry point name is too long for one SPIR-V instruction"
            raise self.source.error(message) from None
