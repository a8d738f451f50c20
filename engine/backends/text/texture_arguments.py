"""The arguments of a texture function, for the targets that build a template from them."""

from __future__ import annotations

from ...ir import Node, Value
from ...ir.types import Texture
from ...semantics.overloads import argument_roles


class TextureArguments:
    """`args` and `holes` give each argument, and its hole in a template, by its name in WGSL."""

    def __init__(self, node: Node) -> None:
        roles = argument_roles(node.op, tuple([arg.type for arg in node.args]))
        self.args: dict[str, Value] = dict(zip(roles, node.args, strict=True))
        self.holes = {role: f"{{{index}}}" for index, role in enumerate(roles)}
        texture = self.args["texture"].type
        assert isinstance(texture, Texture)
        self.texture = texture
