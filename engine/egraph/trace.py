"""What saturation did, kept for `explain`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..ir import Inst, Value
from ..rules import Instance
from .extraction import Extraction
from .preparation import Preparation


class Saturation(NamedTuple):
    values: list[Value]
    """Every value of the module as it was, each after its arguments."""
    preparation: Preparation
    extraction: Extraction


@dataclass
class Trace:
    """Put an empty one among the data of a run, and `Saturate` fills it in."""

    replaced_calls: dict[Inst, Instance] = field(default_factory=dict)
    saturation: Saturation | None = None
