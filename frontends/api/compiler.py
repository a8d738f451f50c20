"""Joins a target, its options and its rules. `check` needs none of this, so it is imported late."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from retint.engine.backends import load_target
from retint.engine.backends.pipeline import pipeline
from retint.engine.backends.target import Output
from retint.engine.ir import Module
from retint.engine.ir.clone import clone
from retint.engine.options import Options, SourceKeywords
from retint.engine.rules import RuleSet, Settings
from retint.engine.transforms.lifting import Lift
from retint.engine.transforms.manager import DataMap, Manager, Transform
from retint.engine.verify.trail import Trail

from ..files.shared_overrides import overrides_for
from ..languages import Shader, module_of
from ..rules.library import lifting_rules, rule_set, user_files


class Compiler:
    def __init__(self, target: str, options: Options) -> None:
        self.target = load_target(target)
        self.options = self.target.settle(options)

    def take(self, source: Shader, reading: SourceKeywords) -> Module:
        """A module that may be changed. The options are for that one from now on."""
        module = module_of(source, self.options["overrides"], reading)
        self.options["overrides"] = overrides_for(module.overrides, self.options["overrides"])
        return clone(module) if module is source else module

    def rules(self, switches: Settings) -> RuleSet:
        return rule_set(self.options, self.target.name, switches)

    def pipeline(self) -> Manager:
        return pipeline(self.target, self.options, self.rules, Lift(lifting_rules))

    def compile(
        self,
        module: Module,
        manager: Manager | None = None,
        dump: Callable[[str, str], object] | None = None,
        data: DataMap | None = None,
    ) -> Output[str] | Output[bytes]:
        """Changes `module` on the way."""
        if manager is not None and not isinstance(manager, Transform):
            raise TypeError(f"pipeline must be a Manager, as retint.pipeline gives, not {type(manager).__name__}")
        # Here, so that a mistake in one is not blamed on the transform that needs it.
        user_files(self.options["rules"])
        data = DataMap() if data is None else data
        if dump:
            from retint.engine.ir.dump import dump as as_text

            dump("parse", as_text(module))
        if self.options["verify"]:
            data.add(Trail(module, data))
        Manager([manager or self.pipeline()], dump=dump).apply(module, data)
        output = self.target.emit(module, self.options, data)
        if trail := data.get(Trail):
            from .certifying import certified

            output = certified(output, trail, self.target, self.options)
        return replace(output, warnings=list(dict.fromkeys([*module.warnings, *output.warnings])))
