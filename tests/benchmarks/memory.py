"""The memory of one process that compiles many different shaders, to each target in turn."""

import argparse
import gc
import resource
import sys

import retint
from tests.support import TARGETS

from .shaders import application
from .tables import print_table


def rows(compiles):
    for done in range(1, compiles + 1):
        retint.compile(application(100, variant=done), TARGETS[done % len(TARGETS)])
        if done * 5 % compiles == 0 or done * 20 == compiles:
            gc.collect()
            yield f"{done:,}", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, sys.getallocatedblocks()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiles", type=int, default=10_000)
    print_table(["Compiles", "Peak MB", "Python's live allocations"], rows(parser.parse_args(arguments).compiles))


if __name__ == "__main__":
    main()
