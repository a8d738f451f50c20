"""Which `retint.toml` gives the defaults for an input."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Mapping
from copy import copy

from ..settings import Settings, SettingsFinder

_BY_INPUT = ("compile", "check", "prove", "lsp")
"""Commands that may meet several projects, and ask for each input's own."""
_JUDGING = ("audit", "equiv")
"""A file that these only find may have come with the shader, so it must not weaken their verdict."""


def with_project(args: Namespace) -> Namespace:
    """With the settings for the command's shader, or else for the current folder."""
    args.finder, args.settings = SettingsFinder(args.project), Settings()
    if args.command in _BY_INPUT:
        return args
    return settled(args, getattr(args, "input", None) or getattr(args, "before", ""))


def settings_of(args: Namespace, path: str) -> Settings:
    """As the shader's file has them."""
    finder: SettingsFinder = args.finder
    return finder.for_folder(os.path.dirname(getattr(args, "filename", None) or path))


def settled(
    args: Namespace, path: str, defines: Mapping[str, float] | None = None, target: str | None = None
) -> Namespace:
    """A copy with the settings for that shader and target. The `defines` of a variant count as later flags."""
    own = copy(args)
    own.target = target or getattr(args, "target", None)
    if defines is not None:
        own.defines = [*getattr(args, "defines", ()), *defines.items()]
    own.settings = settings_of(args, path).for_target(own.target)
    if args.command in _JUDGING and not args.project:
        own.settings = own.settings.untrusted()
    return own
