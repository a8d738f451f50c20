"""The ways into the WESL front end."""

from __future__ import annotations

from collections.abc import Mapping

from retint.engine.diagnostics import CompileError, Diagnostic, Source
from retint.engine.ir import Module
from retint.engine.options import READING, Reading

from ..wgsl.attributes import STAGES
from ..wgsl.features import Features
from ..wgsl.problems import Problem
from ..wgsl.reading import checked_module
from ..wgsl.syntax import ast
from .linking import Linking
from .outline import outline_of
from .project import Project, first_offset, open_project
from .syntax import parse_file
from .tree import Path


def project_of(filename: str, keywords: Reading) -> Project:
    return open_project(_file_named(filename), READING.checked(keywords).get("packages"))


def _file_named(filename: str) -> str | None:
    """A name in angle brackets, such as `<stdin>`, is no file's."""
    return None if filename.startswith("<") and filename.endswith(">") else filename


def parse_wesl(source: Source, keywords: Reading) -> Module:
    warnings: list[Diagnostic] = []

    def linking(module: Module, features: Features) -> Linking:  # The keywords have been checked by now.
        project = open_project(_file_named(source.filename), keywords.get("packages"))
        warnings.extend(project.warnings)
        return Linking(module, features, project, keywords.get("defines") or {})

    try:
        module = checked_module(source, keywords, linking)
    except CompileError as error:  # A slip in a manifest may be why a module is not found.
        raise CompileError([*error.diagnostics, *warnings]) from None
    module.warnings += warnings
    return module


def declared_entry_points(text: str, home: Path, defines: Mapping[str, float]) -> list[str] | None:
    """Their names with these defines, from the syntax alone. None if that is wrong, or may re-export others."""
    file = parse_file(text, first_offset(home))
    try:
        outline = outline_of(file, defines)
    except Problem:
        return None
    if outline.exports or not all(problem.is_accepted_by_wgpu for problem in [*file.problems, *outline.problems]):
        return None
    functions = (node for node in outline.nodes.values() if isinstance(node, ast.Function))
    return [each.name.text for each in functions if any(attribute.name in STAGES for attribute in each.attributes)]
