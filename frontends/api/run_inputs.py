"""Checks the buffers, textures and inputs that a caller gives to `run`, and puts them in the interpreter's forms."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

from retint.engine.interpreter import Image, RunError, Sampler
from retint.engine.interpreter.memory import Memory
from retint.engine.interpreter.ports import Port, global_port, input_ports
from retint.engine.interpreter.textures import padded
from retint.engine.ir import Function, Module, Type
from retint.engine.ir import types as ir
from retint.engine.recursion import recursive
from retint.engine.semantics.concrete import CONCRETE

from ..wgsl.problems import plural, suggestion

Inputs: TypeAlias = Mapping[str, Any]

_ELEMENT = re.compile(r"(\w+)\[([0-9]{1,10})\]")


class Given:
    def __init__(
        self,
        module: Module,
        function: Function,
        resources: Mapping[str | tuple[int, int], Any],
        inputs: Inputs | Sequence[Inputs],
    ) -> None:
        self.count = None if isinstance(inputs, Mapping) else len(inputs)
        self._inputs = [inputs] if isinstance(inputs, Mapping) else inputs
        if not all(isinstance(one, Mapping) for one in self._inputs):
            raise TypeError(f"'inputs' must be a mapping by name, or a list of them, not {inputs!r}")
        self._resources: dict[str, Any] = {}
        self.ports: list[Port] = []
        bound = [variable for variable in module.globals if variable.binding or variable.space == "immediate"]
        # Entry points may use one binding for different variables.
        bound.sort(key=lambda variable: variable not in function.static_uses)
        self._counts: dict[str, int] = {}
        for key, value in resources.items():
            element = _ELEMENT.fullmatch(key) if isinstance(key, str) else None
            key = element[1] if element else key
            variable = next((variable for variable in bound if key in (variable.name, variable.binding)), None)
            if variable is None:
                names = [variable.name or "" for variable in bound]
                hint = ": give its name, or (group, binding)" if isinstance(key, int) else suggestion(str(key), names)
                raise ValueError(f"the module has no resource {key!r}{hint}")
            self._bind(global_port(variable), value, int(element[2]) if element else None)
        names = [port.name for port in input_ports(function)]
        for name in (name for one in self._inputs for name in one if name not in names):
            raise ValueError(f"'{function.name}' has no input '{name}'{suggestion(name, names)}")

    def _bind(self, port: Port, value: Any, index: int | None) -> None:
        if port.elements is None:
            if index is not None:
                raise ValueError(f"'{port.name}' is no binding array")
            self.ports.append(port)
            self._resources[port.key] = value
            return
        if index is None and not isinstance(value, list | tuple):
            raise TypeError(f"the binding array '{port.name}' takes a list, not {type(value).__name__}")
        for at, element in enumerate(value) if index is None else [(index, value)]:
            if at >= (port.elements or math.inf):
                raise ValueError(f"'{port.name}' has only {port.elements} elements")
            self._counts[port.key] = max(self._counts.get(port.key, 0), at + 1)
            if element is not None:
                self._bind(port.element(at), element, None)

    def elements(self, port: Port) -> int:
        if port.key not in self._counts:
            raise RunError(f"the shader uses '{port.name}', which was not given")
        return self._counts[port.key]

    def input(self, port: Port, number: int) -> Any:
        if self.count and number >= self.count:
            raise ValueError(f"there are more invocations than the {plural(self.count, 'set')} of inputs")
        given = self._inputs[number if self.count else 0].get(port.name)
        return None if given is None else _value(port.name, port.type, given)

    def resource(self, port: Port) -> Any:
        if not port.key.startswith("argument"):
            return _resource(port, self._resources.get(port.key), is_argument=False)
        given = {id(one[port.name]): one[port.name] for one in self._inputs if port.name in one}.values() or [None]
        first, *others = (_resource(port, one, is_argument=True) for one in given)
        if any(other != first for other in others):
            raise ValueError(f"all calls share '{port.name}', so it can have only one value")
        return first


def _resource(port: Port, given: Any, is_argument: bool) -> Any:
    if isinstance(port.type, ir.Sampler):
        if not isinstance(given, Sampler | None):
            raise TypeError(f"'{port.name}' takes a retint.Sampler")
        return given or Sampler()
    levels = given if isinstance(given, list) else [given]
    if given is None or not levels:
        raise RunError(f"the shader uses '{port.name}', which was not given")
    if isinstance(port.type, ir.Texture):
        return [_image(port.name, port.type, level) for level in levels]
    assert isinstance(port.type, ir.Pointer)
    if is_argument and isinstance(given, Real | list | tuple):
        memory = Memory(port.name, port.type.store, port.type.store.size)
        memory.whole().store(port.type.store, _value(port.name, port.type.store, given))
        return memory.data
    return _view(port.name, given).tobytes()


def _view(name: str, given: Any) -> memoryview:
    try:
        return memoryview(given)
    except TypeError:
        raise TypeError(f"'{name}' takes bytes or an array, not {type(given).__name__}") from None


@recursive
def _value(name: str, type: Type, given: Any) -> Any:
    """From numbers and sequences of them, or from bytes in WGSL's layout."""
    if isinstance(given, bytes | bytearray | memoryview):
        if len(bytes(given)) != type.size:
            raise ValueError(f"'{name}' needs {type.size} bytes for its {type}, but has {len(bytes(given))}")
        return Memory(name, type, bytearray(given)).whole().load(type)
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(type, ir.Scalar):
        if not isinstance(given, Real if type.is_float else Integral):
            raise TypeError(f"'{name}' needs a value of the type {type}, not {given!r}")
        return CONCRETE.of(type.name).const(given)
    if not isinstance(given, Sequence) or len(given) != ir.child_count(type):
        raise TypeError(f"'{name}' needs a sequence of {ir.child_count(type)} parts for its {type}, not {given!r}")
    return tuple(_value(name, type.child(k), part) for k, part in enumerate(given))


def _image(name: str, type: ir.Texture, given: Any) -> Image:
    """From an array indexed [layer or z, y, x, channel], without the axes that the texture lacks."""
    if isinstance(given, Image):
        return given
    view = _view(name, given)
    axes = 1 if type.dimension == "1d" else 2 if type.dimension == "2d" and not type.arrayed else 3
    shape = view.shape or ()
    if len(shape) != axes + 1 or not 1 <= shape[-1] <= 4 or 0 in shape:
        order = ", ".join(["layer or z", "y", "x", "channel"][3 - axes :])
        raise ValueError(f"'{name}' takes an array indexed [{order}], not one of the shape {shape}")
    *extents, channels = shape
    if type.dimension == "cube" and extents[0] % 6:
        raise ValueError(f"'{name}' needs six layers for each cube, but has {extents[0]}")
    if not re.fullmatch("[@=<>!]?[bBhHiIlLqQefd]", view.format):
        raise TypeError(f"'{name}' takes an array of integers or floats, not one of the format {view.format!r}")
    order, code = view.format[:-1], view.format[-1]
    numbers: Sequence[float] = struct.unpack(f"{order}{math.prod(shape)}{code}", view.tobytes())
    floats = type.sampled.is_float
    if floats and code not in "efd":
        most = (1 << 8 * view.itemsize - code.islower()) - 1
        numbers = [max(number / most, -1.0) for number in numbers]
    width, height, depth = [*extents[::-1], 1, 1][:3]
    return Image(
        (width, height, depth), [padded(numbers[at : at + channels], floats) for at in range(0, len(numbers), channels)]
    )
