"""The time and peak memory of each command, as a whole process."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import retint
from tests.support import TARGETS

from .shaders import LINES, MAX_EQUIVALENCE_LINES, application
from .tables import number, print_table

RULE = "polyfill no_abs(x: i32) { abs(x) => max(x, -x) }"

# Linux counts the memory of a parent in its child's peak, so a small process starts the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(command, runs):
    """The median time in milliseconds, and the peak memory in megabytes."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    outputs = [subprocess.run(launch, stdout=subprocess.PIPE, env=environment, check=True).stdout for _ in range(runs)]
    seconds, kilobytes = zip(*[map(float, output.split()[-2:]) for output in outputs], strict=True)
    return f"{number(median(seconds) * 1000)} ({max(kilobytes) / 1024:.0f})"


def report(python, folder, lengths, runs, whole_library):
    command = python.with_name("retint")
    shaders = {lines: folder / f"{lines}.wgsl" for lines in lengths}
    for lines, path in shaders.items():
        path.write_text(application(lines))

    def cell(lines, *arguments):
        return measure([command, *arguments, shaders[lines]], max(1, min(runs, runs * 1000 // lines)))

    def comparison(lines):
        if lines > MAX_EQUIVALENCE_LINES:
            return ""
        optimised = folder / "optimised.wgsl"
        optimised.write_text(retint.compile(application(lines), "wgsl").code)
        return measure([command, "equiv", shaders[lines], optimised], min(runs, 3))

    def rows():
        for arguments in (["check"], ["reflect"], *(["compile", "-t", target] for target in TARGETS)):
            yield f"`{' '.join(arguments)}`", *(cell(lines, *arguments) for lines in lengths)
        yield "`equiv`", *map(comparison, lengths)

    print_table(["Milliseconds (peak MB)", *(f"{lines:,} lines" for lines in lengths)], rows())

    (folder / "one.rules").write_text(RULE)
    others = [
        ("`python -c pass`", measure([python, "-c", "pass"], runs)),
        ("`prove`, one rule", measure([command, "prove", folder / "one.rules"], min(runs, 5))),
    ]
    if whole_library:
        others.append(("`prove`, every built-in rule", measure([command, "prove"], 1)))
    print_table(["Command", "Milliseconds (peak MB)"], others)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, default=sys.executable, help="that of the environment to measure")
    parser.add_argument("--lines", type=int, nargs="+", default=LINES, help="the lengths of the shaders")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--whole-library", action="store_true", help="also prove every built-in rule")
    args = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        report(args.python, Path(folder), args.lines, args.runs, args.whole_library)


if __name__ == "__main__":
    main()
