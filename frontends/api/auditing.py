"""`retint.audit`: whether a shader is safe to run on any input."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Unpack

from retint.engine.deadline import time_limit
from retint.engine.library_call import library_call
from retint.engine.options import COMPILING, SourceKeywords
from retint.engine.options.device import names_in
from retint.engine.verify.audit import Audit, Finding, audit_function, checks_of
from retint.engine.verify.equivalence import Side, roots

from ..languages import Overrides, Shader
from .subjects import find_function, on_device, with_overrides

__all__ = ["Audit", "Finding", "audit"]


@library_call
def audit(
    source: Shader,
    *,
    device: str | Collection[str] = (),
    entry_point: str | None = None,
    overrides: Overrides | None = None,
    sizes: Mapping[tuple[int, int], int] | None = None,
    timeout: float | None = None,
    **reading: Unpack[SourceKeywords],
) -> Audit:
    """Whether, on every input, the shader keeps within its memory, reads only what was written, and ends.

    Without `entry_point` it audits them all, or every function if there are none. An override that is given no value
    stands for every value. `sizes` has the fewest bytes that the host binds, by group and binding. What has no verdict
    after `timeout` seconds is `unknown`.
    """
    names = names_in(COMPILING.checked({"device": device}).get("device", ()))
    checks = checks_of(names)
    if sizes is not None and not (isinstance(sizes, Mapping) and all(map(_is_size, sizes.items()))):
        raise ValueError(f"sizes must map (group, binding) to a number of bytes below 2^32, not {sizes!r}")
    with time_limit(timeout):
        module = on_device(with_overrides(source, overrides, reading), names)
        functions = roots(module) if entry_point is None else [find_function(module, entry_point, None)]
        found = {function.name: audit_function(Side(module, function), checks, sizes) for function in functions}
    assumed = module.assumptions
    return Audit.of({name: replace(one, assumptions=(*one.assumptions, *assumed)) for name, one in found.items()})


def _is_size(item: tuple[object, object]) -> bool:
    key, size = item
    numbers = (*key, size) if isinstance(key, tuple) and len(key) == 2 else (None,)
    return all(isinstance(number, int) and 0 <= number < 2**32 - 3 for number in numbers)
