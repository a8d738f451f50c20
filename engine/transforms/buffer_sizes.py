"""The lengths of run-time arrays, where the host supplies the size of each buffer."""

from __future__ import annotations

from ..ir import Builder, Global, Module, Term, Value, ops
from ..ir.types import U32, runtime_tail
from ..ir.walk import access_path, rewrite, root_of
from ..verify.contract import Contract
from .added_uniforms import added_uniform
from .editing import TermBuilder
from .manager import DataMap, Transform
from .pointer_parameters import DirectVariableAccess


class ArrayLengthFromBufferSizes(Transform):
    """Works out each `arrayLength` from an added uniform, `<buffer>_size`, that holds the binding's size in bytes."""

    requires = (DirectVariableAccess,)
    contract = Contract("results")

    def apply(self, module: Module, data: DataMap) -> None:
        tails: dict[Value, tuple[int, int]] = {
            variable: tail for variable in module.globals if (tail := runtime_tail(variable.store))
        }

        def length(term: Term) -> Value | None:
            if term.op is not ops.ARRAY_LENGTH:
                return None
            offset, stride = tails[root_of(term)]
            builder = TermBuilder(module.terms, origin=term)
            size = self.size(module, data, builder, access_path(term.args[0])[0])
            return builder.binary(ops.DIV, builder.binary(ops.SUB, size, offset) if offset else size, stride)

        if tails:
            rewrite(module, change=length)

    def size(self, module: Module, data: DataMap, builder: Builder, buffer: Value) -> Value:
        assert isinstance(buffer, Global)
        return added_uniform(module, data, f"{buffer.name}_size", U32, self.binding_of(data, buffer))

    def binding_of(self, data: DataMap, buffer: Global) -> tuple[int, int] | None:
        return buffer.binding
