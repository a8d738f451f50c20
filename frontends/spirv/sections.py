"""Sorts a module's instructions into its sections, and reads those that only say things about ids."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from retint.engine.spirv import grammar
from retint.engine.spirv.grammar import names_of

from .binary import Instruction, Invalid, string
from .debug_names import debug_names

_CAPABILITIES, _DECORATIONS = names_of(grammar.CAPABILITIES), names_of(grammar.DECORATIONS)

_MARKS = "Block BufferBlock RowMajor ColMajor NoPerspective Flat Centroid Sample Invariant NonWritable NonReadable"
_NUMBERS = "SpecId ArrayStride MatrixStride BuiltIn Location Component Index Binding DescriptorSet Offset"
_WORDS_OF_DECORATIONS = dict.fromkeys([*_MARKS.split(), "Coherent", "Volatile"], 0) | dict.fromkeys(_NUMBERS.split(), 1)
_HINTS = {
    *("RelaxedPrecision", "Restrict", "Uniform", "UniformId", "NonUniform", "NoSignedWrap", "NoUnsignedWrap"),
    *("CounterBuffer", "UserSemantic", "UserTypeGOOGLE"),
}
"""Decorations that only allow more than the instruction does without them, or tell a tool something."""

_LOOP_PROMISES = ("DependencyInfinite", "DependencyLength", "MinIterations", "MaxIterations", "IterationMultiple")
_PROMISING = {
    "OpFunction": (0, sum(grammar.FUNCTION_CONTROLS[name] for name in ("Pure", "Const"))),
    "OpLoopMerge": (2, sum(grammar.LOOP_CONTROLS[name] for name in _LOOP_PROMISES)),
}
"""The operand that is a mask of controls, and its bits that a driver may take on trust."""

_HLSL = 5
_IGNORED = {
    *("OpNop", "OpSource", "OpSourceContinued", "OpSourceExtension", "OpModuleProcessed", "OpExtension"),
    *("OpString", "OpLine", "OpNoLine"),
}
"""`source.py` reads the lines. What an extension brings is refused where it is used."""


class Body:
    """One function. `instructions` runs from the first label to the last branch."""

    def __init__(self, inst: Instruction) -> None:
        self.inst = inst
        self.parameters: list[Instruction] = []
        self.instructions: list[Instruction] = []


class Sections:
    """Lines and non-semantic instructions are in none of them."""

    def __init__(self, instructions: list[Instruction]) -> None:
        self.instructions = instructions
        self.instruction_names = {inst.name for inst in instructions}
        self.is_from_hlsl = any(inst.name == "OpSource" and inst.operands[0] == _HLSL for inst in instructions)
        self.capabilities: set[str] = set()
        self.imports: dict[int, str] = {}
        """The name of each set of extended instructions."""
        self.entry_points: list[Instruction] = []
        self.entry_functions: set[int] = set()
        self.modes: dict[int, list[Instruction]] = {}
        self.names: dict[int, str] = {}
        """Made into identifiers."""
        self.member_names: dict[tuple[int, int], str] = {}
        self.decorations: dict[int | tuple[int, int], dict[str, Sequence[int]]] = {}
        self.declarations: list[Instruction] = []
        self.functions: dict[int, Body] = {}
        self._volatile: list[tuple[int | tuple[int, int], Instruction]] = []
        self.hints: dict[str, dict[int | tuple[int, int], Instruction]] = defaultdict(dict)
        """The decorations that are left out of `decorations`, by name and target."""
        self.promises: list[Instruction] = []
        """The functions and loops whose controls promise something."""
        self.memory_model: int | None = None
        self._words_in_functions: set[int] = set()

        unfinished = self._sort()
        for id, name in debug_names(instructions, self.imports):
            if identifier(name):
                self.names.setdefault(id, identifier(name))
        self._check(unfinished)

    def _sort(self) -> Body | None:
        """Gives the function that has no end, if there is one."""
        body: Body | None = None
        for inst in self.instructions:
            name = inst.name
            if name in _IGNORED or (name.startswith("OpExtInst") and self._is_non_semantic(inst)):
                continue
            if name in _PROMISING and inst.operands[_PROMISING[name][0]] & _PROMISING[name][1]:
                self.promises.append(inst)
            if body is None and name == "OpFunction":
                body = self.functions[inst.result] = Body(inst)
            elif body is None:
                self._add(inst)
            elif name == "OpFunctionEnd":
                body = None
            elif name == "OpFunctionParameter" and not body.instructions:
                body.parameters.append(inst)
            else:
                body.instructions.append(inst)
        return body

    def _check(self, unfinished: Body | None) -> None:
        variables = {inst.result for inst in self.declarations if inst.name == "OpVariable"} if self._volatile else ()
        for target, inst in self._volatile:
            on_block = isinstance(target, tuple) and {"Block", "BufferBlock"} & {*self.decorations.get(target[0], ())}
            if not on_block and target not in variables:
                raise Invalid("retint can keep the meaning of the decoration Volatile only in a storage buffer", inst)
        if unfinished:
            raise Invalid("the module ends inside this function", unfinished.inst)
        if self.memory_model is None or not self.entry_points:
            raise Invalid(f"the module has no {'OpMemoryModel' if self.memory_model is None else 'OpEntryPoint'}")

    def may_be_used(self, id: int) -> bool:
        """Whether any function has it among its words."""
        if not self._words_in_functions:
            for body in self.functions.values():
                self._words_in_functions.update([word for inst in body.instructions for word in inst.operands])
        return id in self._words_in_functions

    def _is_non_semantic(self, inst: Instruction) -> bool:
        imported = "" if inst.name == "OpExtInstImport" else self.imports.get(inst.operands[0], "")
        return imported.startswith("NonSemantic.") or imported == "OpenCL.DebugInfo.100"

    def _add(self, inst: Instruction) -> None:
        words = inst.operands
        if self.functions:
            raise Invalid("only functions may follow the first function", inst)
        match inst.name:
            case "OpName":
                if name := identifier(string(words[1:])[0]):
                    self.names[words[0]] = name
            case "OpMemberName":
                self.member_names[words[0], words[1]] = identifier(string(words[2:])[0])
            case "OpDecorate" | "OpDecorateId" | "OpDecorateString":
                self._decorate(words[0], words[1], words[2:], inst)
            case "OpMemberDecorate" | "OpMemberDecorateString":
                self._decorate((words[0], words[1]), words[2], words[3:], inst)
            case "OpDecorationGroup":
                pass
            case "OpGroupDecorate" | "OpGroupMemberDecorate":
                members = zip(words[1::2], words[2::2], strict=False)
                for target in words[1:] if inst.name == "OpGroupDecorate" else members:
                    self.decorations.setdefault(target, {}).update(self.decorations.get(words[0], {}))
            case "OpCapability":
                if words[0] not in _CAPABILITIES:
                    raise Invalid(f"retint does not know the capability {words[0]}", inst)
                self.capabilities.add(_CAPABILITIES[words[0]])
            case "OpExtInstImport":
                self.imports[inst.result] = string(words)[0]
            case "OpMemoryModel":
                self._memory_model(inst)
            case "OpEntryPoint":
                self.entry_points.append(inst)
                self.entry_functions.add(words[1])
            case "OpExecutionMode" | "OpExecutionModeId":
                self.modes.setdefault(words[0], []).append(inst)
            case _:
                self.declarations.append(inst)

    def _memory_model(self, inst: Instruction) -> None:
        addressing, memory = inst.operands
        if addressing != grammar.ADDRESSING_MODELS["Logical"]:
            raise Invalid("retint has no physical pointers, so the addressing model must be Logical", inst)
        if memory not in [grammar.MEMORY_MODELS[name] for name in ("Simple", "GLSL450", "Vulkan")]:
            raise Invalid("the memory model must be GLSL450 or Vulkan", inst)
        self.memory_model = memory

    def _decorate(self, target: int | tuple[int, int], number: int, words: Sequence[int], inst: Instruction) -> None:
        name = _DECORATIONS.get(number, str(number))
        if name in _HINTS:
            self.hints[name][target] = inst
            return
        if name not in _WORDS_OF_DECORATIONS:
            raise Invalid(f"retint cannot keep the meaning of the decoration {name}", inst)
        if name == "Volatile":
            self._volatile.append((target, inst))
        if len(words) != _WORDS_OF_DECORATIONS[name]:
            raise Invalid(f"the decoration {name} cannot have {len(words)} operands", inst)
        if self.decorations.setdefault(target, {}).setdefault(name, words) != words:
            raise Invalid(f"the decoration {name} is given twice", inst)


def identifier(name: str) -> str:
    """Without what compilers add: glslang's signature, and prefixes such as DXC's `in.var.`. It may be empty."""
    if name.isascii() and name.isidentifier():
        return name
    name = re.sub(r"^(type|in\.var|out\.var|param\.var|src|entryPointParam_\w+)\.", "", name.partition("(")[0])
    name = re.sub(r"\W+", "_", name).strip("_")
    return name if name.isidentifier() or not name else re.sub(r"\W", "_", f"v{name}", flags=re.ASCII)
