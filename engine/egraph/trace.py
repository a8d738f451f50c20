"""What saturation did, kept for `explain`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..ir import Inst, Term, Value
from ..rules import Instance
from .extraction import Extraction
from .pins import Pins


@dataclass
class Trace:
    """Put an empty one among the data of a run, and `Saturate` fills it in."""

    replaced_calls: dict[Inst, Instance] = field(default_factory=dict)
    prepared: dict[Term, Value] = field(default_factory=dict)
    """Each term of the module, after its arguments, and what the e-graph was given for it."""
    extraction: Extraction | None = None
    pins: Pins | None = None

    def record(
        self, values: Sequence[Value], prepared: dict[Value, Value], extraction: Extraction, pins: Pins | None
    ) -> None:
        self.prepared = {value: prepared.get(value, value) for value in values if isinstance(value, Term)}
        self.extraction = extraction
        self.pins = pins
