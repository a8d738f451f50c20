"""Finds the mentions of a declaration, in open and closed files."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable, Iterator
from functools import cache

from lsprotocol.types import Location

from ..files.lookup import identity, source_folders
from ..wesl.project import ENDINGS
from .index import Mention
from .workspace import Document, Workspace


async def references(workspace: Workspace, shader: Document, to: Mention, with_declaration: bool) -> list[Location]:
    """Only files that hold one of its names are read. Other work goes on between them."""
    assert to.declared
    identity_of = cache(identity)
    declared = identity_of(to.declared.file), to.declared.span
    home = workspace.document_at(to.declared.file)
    unread = {home.identity: home, shader.identity: shader}
    if not to.is_local:
        unread |= {one.identity: one for one in workspace.documents.values() if not one.is_rules}
        for path in _shaders_in([*workspace.folders, *workspace.project(shader)[0].folders.values()]):
            if identity_of(path) not in unread:
                unread[identity_of(path)] = workspace.document_at(path)
                await asyncio.sleep(0)
    # An import may give it another name, under which other files import it in turn.
    words, found = {to.word, home.text.source.text_at(to.declared.span)}, []
    while likely := [file for file, one in unread.items() if any(word in one.text.source.text for word in words)]:
        for file in likely:
            document = unread.pop(file)
            for one in workspace.index(document).mentions:
                if one.declared and (identity_of(one.declared.file), one.declared.span) == declared:
                    words.add(one.word)
                    if with_declaration or (file, one.span) != declared:
                        word = one.span[1] - len(one.word), one.span[1]
                        found.append(Location(document.uri, document.text.range(word)))
            await asyncio.sleep(0)
    return found


def _shaders_in(tops: Iterable[str]) -> Iterator[str]:
    for top in tops:
        for folder, names in source_folders(top):
            yield from (os.path.join(folder, name) for name in names if name.endswith(ENDINGS))
