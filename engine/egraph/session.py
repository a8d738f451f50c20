"""One egglog e-graph for each thread, which keeps the rules that it has loaded from one module to the next."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from ..rules import Instance
from . import forks
from .encoding import PRELUDE, WIDTH, Encoder, declaration
from .extension import bindings, unlogged
from .symbols import Seal, Symbols

MAX_WEAR = 100_000
"""egglog never frees the number of an e-class, nor its report on a rule's round. After this many it is renewed."""
MAX_IDLE_RULES = 400
"""In egglog 13, each loaded rule slows down the loading of the next."""
_MAX_PARSED = 512

_threads = threading.local()


@cache
def _has_memory_files() -> bool:
    return hasattr(os, "memfd_create") and os.access("/proc/self/fd", os.X_OK)


def _scratch_file() -> tuple[int, str]:
    """The descriptor and the path of an empty file. On Linux it is in memory, and needs no folder."""
    if _has_memory_files():
        handle = os.memfd_create("retint")
        return handle, f"/proc/self/fd/{handle}"
    from tempfile import mkstemp

    return mkstemp(prefix="retint-")


class Session:
    def __init__(self) -> None:
        self.egraph = bindings().EGraph()
        forks.watch(self)
        self.symbols = Symbols()
        self.instances: list[tuple[Instance, Seal]] = []
        """By the number that their egglog rules carry."""
        self.wear = 0
        self._numbers: dict[tuple[Instance, Seal, bool], int] = {}
        self._tables: set[str] = set()
        self._combined: dict[frozenset[int], str] = {}
        self._parsed: dict[str, Any] = {}
        self.run(PRELUDE)

    def run(self, program: str) -> Any:
        return self.egraph.run_program(*self.egraph.parse_program(program))

    def repeat(self, program: str) -> Any:
        """As `run`, for one of the few programs that every module needs."""
        if program not in self._parsed:
            if len(self._parsed) > _MAX_PARSED:
                self._parsed = {}
            self._parsed[program] = self.egraph.parse_program(program)
        return self.egraph.run_program(*self._parsed[program])

    def declare(self, tables: Iterable[str]) -> None:
        """Call it outside `scope`."""
        for table in tables:
            if table not in self._tables:
                self._tables.add(table)
                if table[0] in "NH":
                    self.declare([f"In{max(int(table[1:]), WIDTH)}"])
                self.run(declaration(table))

    def number_of(self, instance: Instance, seal: Seal, traced: bool) -> int:
        """That of the egglog ruleset `r<number>`, which holds just this instance. Call it outside `scope` first."""
        key = (instance, seal, traced)
        number = self._numbers.get(key)
        if number is None:
            number = self._numbers[key] = len(self.instances)
            encoder = Encoder(self.symbols, f"r{number}", number, seal, traced)
            self.instances.append((instance, seal))
            text = encoder.encode(instance)
            self.declare(encoder.tables)
            self.run(f"(ruleset r{number}) {text}")
        return number

    def combined(self, numbers: frozenset[int]) -> str:
        """The name of a ruleset that runs those together. Call it outside `scope`."""
        if numbers not in self._combined:
            members = " ".join([f"r{number}" for number in sorted(numbers)])
            self.run(f"(unstable-combined-ruleset c{len(self._combined)} {members})")
            self._combined[numbers] = f"c{len(self._combined)}"
        return self._combined[numbers]

    def sizes(self) -> list[tuple[str, int]]:
        """The number of rows in each table."""
        sizes: list[tuple[str, int]] = self.repeat("(print-size)")[0].sizes
        return sizes

    @contextmanager
    def scope(self, subsumes: bool) -> Iterator[None]:
        """What is added inside is gone afterwards.

        Deleting every row is five times as fast as `push` and `pop`, but no rule can match a row that is subsumed.
        """
        if subsumes and not forks.can_free():  # `pop` frees an e-graph
            self.wear = MAX_WEAR
            yield
            return
        if subsumes:
            self.run("(push)")
        yield
        self.repeat("(pop)" if subsumes else "(run clear 1)")

    def load(self, rows: Mapping[str, Sequence[str]]) -> None:
        """Adds lines of tab-separated numbers to input relations."""
        self.wear += sum(map(len, rows.values()))
        for relation, lines in rows.items():
            try:
                self._load_through_file(relation, "\n".join(lines).encode())
            except OSError:  # A limit on the size of files holds for one in memory too.
                self.run("".join([f"({relation} {line})" for line in lines]))
        self.repeat("(run load 1)")

    def _load_through_file(self, relation: str, contents: bytes) -> None:
        """By far the fastest way into egglog."""
        handle, path = _scratch_file()
        try:
            while contents:
                contents = contents[os.write(handle, contents) :]
            quoted = path.replace("\\", "\\\\").replace('"', '\\"')
            self.repeat(f'(input {relation} "{quoted}")')
        finally:
            os.close(handle)
            if not _has_memory_files():
                os.unlink(path)


@contextmanager
def session(rules_needed: int) -> Iterator[Session]:
    """This thread's session. One that an error interrupts is not used again."""
    current: Session | None = _threads.__dict__.pop("session", None)
    with unlogged():
        if not current or len(current.instances) > rules_needed + MAX_IDLE_RULES:
            current = Session()
        try:
            yield current
        except BaseException:
            if forks.can_free():
                del current.egraph  # Only this thread may free it, and the traceback may travel to another.
            raise
    if current.wear < MAX_WEAR:
        _threads.session = current
