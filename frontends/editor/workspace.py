"""The open documents, and what the compiler makes of each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path

from retint.engine.diagnostics import CompileError, Diagnostic
from retint.engine.options import READING, Reading

from ..files.inputs import read_bytes
from ..files.lookup import View, identity, is_file
from ..languages import parse_module
from ..settings import Settings, SettingsFinder
from ..wesl.project import Project, open_project
from ..wesl.reading import project_of
from .background import Task
from .index import Index, Place
from .texts import Text

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


class Document:
    """One version of a file, under one state of all that it depends on. After any change there is a new one."""

    def __init__(self, uri: str, language: str, version: int | None, text: Text) -> None:
        self.uri = uri
        self.language = language
        self.version = version
        self.text = text
        self.name = text.source.filename
        self.path = to_fs_path(uri)
        self.identity = identity(self.path) if self.path else self.name
        self.view = View()
        self.index: Index | None = None

    @property
    def is_rules(self) -> bool:
        return _is_rules(self.uri, self.language)

    def renewed(self) -> Document:
        return Document(self.uri, self.language, self.version, self.text)


def _is_rules(uri: str, language: str) -> bool:
    return uri.endswith(".rules") or language == "retint-rules"


class Workspace:
    """`flags`, `target` and `project` are those of the command line."""

    def __init__(self, flags: Mapping[str, Any], target: str | None, project: str | bool | None) -> None:
        self._flags = flags
        self._target = target
        self._project = project
        self.encoding = "utf-16"
        self.folders: list[str] = []
        self.documents: dict[str, Document] = {}

    def document(self, uri: str, language: str, version: int | None, raw: str) -> Document:
        """A name in angle brackets is no file's, so nothing beside it is read."""
        text = Text(raw, to_fs_path(uri) or f"<{uri}>", self.encoding, has_markers=not _is_rules(uri, language))
        return Document(uri, language, version, text)

    def document_at(self, file: str) -> Document:
        """The open one, or else what is on the disk, without the byte-order mark that editors hide."""
        wanted = identity(file)
        found = [one for one in self.documents.values() if one.name == file or one.identity == wanted]
        if found:
            return min(found, key=lambda one: one.name != file)
        raw = ""
        with suppress(CompileError):
            raw = read_bytes(file).decode("utf-8-sig", errors="replace") if os.path.isfile(file) else ""
        return self.document(from_fs_path(os.path.abspath(file)) or file, "", None, raw)

    def _unsaved(self) -> dict[str, str]:
        return {one.identity: one.text.source.text for one in self.documents.values()}

    def _settings(self, document: Document) -> Settings:
        folder = os.path.dirname(document.path) if document.path else (*self.folders, os.curdir)[0]
        settings = SettingsFinder(self._project).for_folder(folder)
        return settings.for_target(settings.target(self._target))

    def _keywords(self, document: Document, settings: Settings) -> dict[str, Any]:
        keywords = settings.under(self._flags)
        return {"defines": {}, **keywords} if document.language == "wesl" else keywords

    def check(self, shader: Document) -> list[Diagnostic]:
        with shader.view.in_force(self._unsaved()):
            try:
                keywords = self._keywords(shader, self._settings(shader))
                for path in keywords.get("rules", ()):
                    is_file(path)  # Only the hints depend on these, but the view must know of them.
                reading = READING.among(keywords)
                return list(parse_module(shader.text.source.text, filename=shader.name, **reading).warnings)
            except CompileError as error:
                return error.diagnostics

    def task(self, document: Document) -> Task | None:
        """None while the project's file has an error."""
        if document.is_rules:
            return Task(document.name, document.text.source.text)
        try:
            settings = self._settings(document)
        except CompileError:
            return None
        keywords = self._keywords(document, settings) | {"verify": False}
        return Task(document.name, document.text.source.text, settings.target(self._target), keywords, self._unsaved())

    def project(self, shader: Document) -> tuple[Project, dict[str, Any]]:
        """With its keywords. A shader whose project has an error is taken alone."""
        try:
            keywords = self._keywords(shader, self._settings(shader))
            return project_of(shader.name, Reading(packages=keywords.get("packages"))), keywords
        except CompileError:
            return open_project(None, None), {}

    def index(self, shader: Document) -> Index:
        if shader.index is None:
            repaired = {one.identity: one.text.repaired for one in self.documents.values() if not one.is_rules}
            with shader.view.in_force(repaired):
                project, keywords = self.project(shader)
                shader.index = Index(shader.text.source, shader.text.repaired, project, keywords.get("defines", {}))
        return shader.index

    def location(self, place: Place) -> types.Location:
        document = self.document_at(place.file)
        return types.Location(document.uri, document.text.range(place.span))

    def for_editor(self, document: Document, found: Iterable[Diagnostic]) -> Iterator[types.Diagnostic]:
        """An error in another file is shown where this one leads to it. A warning there is that file's own matter."""
        files = {document.name: document}
        for diagnostic in found:
            is_here = diagnostic.file == document.name
            if not is_here and diagnostic.severity != "error":
                continue
            related = []
            for one in (*([] if is_here else [diagnostic]), *(note for note in diagnostic.notes if note.line)):
                file = files[one.file] = files.get(one.file) or self.document_at(one.file)
                location = types.Location(file.uri, file.text.range(file.text.span_of(one)))
                related.append(types.DiagnosticRelatedInformation(location, one.message))
            shown = next((one for one in (diagnostic, *diagnostic.notes) if one.file == document.name), None)
            place = "" if is_here else diagnostic.place.replace(diagnostic.file, os.path.basename(diagnostic.file), 1)
            yield types.Diagnostic(
                range=document.text.range(document.text.span_of(shown) if shown else (0, 0)),
                message="\n".join(
                    [place + diagnostic.message, *(note.message for note in diagnostic.notes if not note.line)]
                ),
                severity=_SEVERITIES[diagnostic.severity],
                source="retint",
                related_information=related or None,
            )
