"""Runs programs by several routes, compares what they give, and cuts a program that differs down to size."""

from dataclasses import dataclass, replace

import retint
from tests.support import REFERENCE, TARGETS, run

from .frame import ROUNDS, resources, shader

INTERPRETER = "interpreter"


@dataclass(frozen=True)
class Route:
    """A way to run a shader: one of retint's targets, its interpreter, or naga without retint."""

    target: str
    optimise: bool = True

    def __str__(self):
        return self.target + " unoptimised" * (not self.optimise)

    def takes(self, program):
        """WGSL output runs on naga too, so both are spared what the specification leaves open or naga gets wrong."""
        return program.portable or self.target not in (REFERENCE, "wgsl")

    def results(self, programs, seed):
        """For each program, the word that each row of input gives."""
        source, given = shader(programs), resources(len(programs), seed)
        if self.target == INTERPRETER:
            left = retint.run(source, {name: data.tobytes() for name, data in given.items()}, max_steps=500_000)
            words = memoryview(left.buffers["output"]).cast("I").tolist()
        else:
            words = run(source, self.target, given, optimise=self.optimise)["output"].tolist()
        return [words[start : start + ROUNDS] for start in range(0, len(words), ROUNDS)]


ORACLE = Route(INTERPRETER)
ROUTES = (*(Route(target, optimise) for optimise in (True, False) for target in TARGETS), Route(REFERENCE))


def _outcome(route, programs, seed):
    try:
        return route.results(programs, seed)
    except Exception as error:
        return [f"{type(error).__name__}: {error}".splitlines()[0]] * len(programs)


def disagreements(programs, routes, seed):
    """Each route whose results are not the interpreter's, and a program that shows it. `seed` picks the input."""
    expected = dict(zip(programs, ORACLE.results(programs, seed), strict=True))
    for route in routes:
        taken = list(filter(route.takes, programs))
        found = _outcome(route, taken, seed) if taken else []
        wrong = [program for program, words in zip(taken, found, strict=True) if words != expected[program]]
        if wrong:
            # One program can spoil a whole shader, so each is tried alone. If none fails so, the shader is the fault.
            alone = ([program] for program in wrong if _outcome(route, [program], seed) != [expected[program]])
            yield route, next(alone, taken)


def report(route, programs, seed):
    """Describes a disagreement, with the smallest program that still shows it."""

    def fault(candidates):
        try:
            expected = ORACLE.results(candidates, seed)
        except (retint.CompileError, retint.RunError):
            return None
        found = _outcome(route, candidates, seed)
        return None if found == expected else (expected[0], found[0])

    def kind(found):
        return found and isinstance(found[1], str) and found[1][:25]

    original = fault(programs)
    if len(programs) == 1 and original:

        def still_fails(tree):
            found = fault([replace(programs[0], tree=tree)])
            return found is not None and kind(found) == kind(original)

        programs = [replace(programs[0], tree=programs[0].tree.shrink(still_fails))]
    expected, found = fault(programs) or ("", "the same, this time")
    text = "".join(str(program.tree) for program in programs)
    return f"// input {seed}: the interpreter gives {expected}, and {route} gives {found}\n{text}"
