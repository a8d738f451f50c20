"""Compiles very long shaders, expressions and branches, and can have each target's validator check the output."""

import argparse
import gc
import time

import retint
from tests.support import TARGETS, check_output

from .shaders import application, long_chain, long_sum
from .tables import print_table

_SHADERS = {
    "{:,} lines": (application, 50_000),
    "A sum of {:,} terms": (long_sum, 10_000),
    "`else if` with {:,} arms": (long_chain, 1000),
}


def seconds(source, target, validate):
    gc.collect()  # so that this compile does not pay for a larger one before it
    start = time.perf_counter()
    output = retint.compile(source, target)
    taken = time.perf_counter() - start
    if validate:
        check_output(output.code, target, "compute", output.entry_points["main"])
    return taken


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--shrink", type=int, default=1, help="divides each size")
    parser.add_argument("--validate", action="store_true", help="DXC alone takes minutes on the longest shader")
    args = parser.parse_args(arguments)
    sizes = [(title, shader, size // args.shrink) for title, (shader, size) in _SHADERS.items()]
    sources = {title.format(size): shader(size) for title, shader, size in sizes}
    rows = ([title, *(seconds(text, one, args.validate) for one in args.targets)] for title, text in sources.items())
    print_table(["Seconds", *args.targets], rows)


if __name__ == "__main__":
    main()
