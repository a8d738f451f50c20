"""The WGSL front end: text to checked IR.

`syntax` parses. `lowering` then resolves names, checks types, evaluates constants and builds the IR in one walk, with
a file beside it for each part of the language. `engine.analysis.uniformity` checks the finished IR.
"""

from .reading import parse_module

__all__ = ["parse_module"]
