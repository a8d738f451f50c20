"""The printer that every text target subclasses: `Printer` for WGSL, and `CPrinter` for the languages like C."""

from .c_family import CPrinter, braced, struct_text
from .expressions import OPERATORS, Spelling
from .line_directives import with_line_directives
from .literals import float_text
from .names import Namer, ReservedWords
from .places import Places
from .statements import LoopParts, Printer
from .templates import POSTFIX_OPERAND, PRIMARY, UNARY, UNARY_OPERAND, Expr, Spelled, Template, bracket

__all__ = [
    "OPERATORS",
    "POSTFIX_OPERAND",
    "PRIMARY",
    "UNARY",
    "UNARY_OPERAND",
    "CPrinter",
    "Expr",
    "LoopParts",
    "Namer",
    "Places",
    "Printer",
    "ReservedWords",
    "Spelled",
    "Spelling",
    "Template",
    "braced",
    "bracket",
    "float_text",
    "struct_text",
    "with_line_directives",
]
