"""The arguments of a texture function, for the targets that build a template from them."""

from __future__ import annotations

from ...ir import Node
from ...ir.types import Texture
from ...semantics.overloads import by_role


class TextureArguments:
    """`args` and `holes` give each argument, and its hole in a template, by its name in WGSL."""

    def __init__(self, node: Node) -> None:
        self.args = by_role(node.op, node.argument_types(), node.args)
        self.holes = {role: f"{{{index}}}" for index, role in enumerate(self.args)}
        texture = self.args["texture"].type
        assert isinstance(texture, Texture)
        self.texture = texture
