"""Reads all that a job needs from the disk, so that it can be sent anywhere and be the key of a cache."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from operator import call
from typing import TYPE_CHECKING, Any

from retint.engine.options import Reading
from retint.engine.options.kinds import Packages

from ..files.inputs import RuleText, as_shader, read_rules, read_shader
from ..languages import is_wesl
from .cache import Cache
from .jobs import Job

if TYPE_CHECKING:
    from ..wesl.project import Stored


class JobReader:
    """Reads each rule file and imported module once, however many jobs name it."""

    def __init__(self, cache: Cache | None) -> None:
        self.remembered: Callable[..., Any] = cache.remembered if cache else call
        self._scanned = lru_cache(None)(self.remembered)
        self._rules: dict[str, RuleText] = {}
        self._modules: dict[str, Stored | None] = {}
        self._listed = lru_cache(None)(tuple)
        """Jobs may share an iterator."""

    def read(self, job: Job) -> Job:
        name, options = os.fspath(job.name), dict(job.options)
        if isinstance(options.get("features"), Iterator):
            options["features"] = self._listed(options["features"])
        if options.get("rules"):
            options["rules"] = read_rules(options["rules"], self._rules)
        source = read_shader(name) if job.source is None else as_shader(job.source, name)
        if isinstance(source, str) and is_wesl(name, options) and not isinstance(options.get("packages"), Packages):
            from ..wesl.project import modules_named_in
            from ..wesl.reading import project_of

            project = project_of(name, Reading(packages=options.get("packages")))
            named_in = partial(self._scanned, modules_named_in)
            options["packages"] = replace(project, on_disk=self._modules).gathered(source, named_in)
        return replace(job, name=name, source=source, options=options)
