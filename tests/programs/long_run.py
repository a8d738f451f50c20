"""Runs many random programs, and saves each that a target gets wrong, cut down."""

import argparse
import collections
import multiprocessing
import sys
from pathlib import Path

from .comparison import ROUTES, disagreements, report
from .statements import generate

BATCH = 20
PATIENCE = 300
"""Seconds for one batch, after which the driver is taken to have hung."""


def judge(first, routes):
    programs = [generate(seed) for seed in range(first, first + BATCH)]
    counts = collections.Counter({str(route): sum(map(route.takes, programs)) for route in routes})
    reports = {}
    for route, culprits in disagreements(programs, routes, first):
        if culprits[0].seed not in reports:
            reports[culprits[0].seed] = report(route, culprits, first)
    return counts, reports


def serve(connection):
    while True:
        connection.send(judge(*connection.recv()))


class Worker:
    """A wrong shader can hang or crash a driver, so the work is done in a process that can be replaced."""

    def __init__(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def judge(self, first, routes):
        self.connection.send((first, routes))
        if not self.connection.poll(PATIENCE):
            raise TimeoutError
        return self.connection.recv()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.programs", description=__doc__)
    parser.add_argument("count", type=int, help=f"how many programs, in shaders of {BATCH}")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--target", action="append", choices=sorted({route.target for route in ROUTES}))
    parser.add_argument("--optimised", action="store_true", help="leave out the routes without optimisation")
    parser.add_argument("--routes", type=int, help="run each shader by only this many routes, in rotation")
    parser.add_argument("--out", type=Path, default=Path("failing-programs"))
    args = parser.parse_args()
    routes = [route for route in ROUTES if not args.target or route.target in args.target]
    routes = [route for route in routes if route.optimise or not args.optimised]
    each = min(args.routes or len(routes), len(routes))

    counts, failures = collections.Counter(), 0
    worker = Worker()
    for number, first in enumerate(range(args.first, args.first + args.count, BATCH)):
        chosen = [routes[(number * each + offset) % len(routes)] for offset in range(each)]
        try:
            ran, reports = worker.judge(first, chosen)
            counts.update(ran, programs=BATCH)
        except (EOFError, TimeoutError) as error:
            what = "a crash" if isinstance(error, EOFError) else "a hang"
            reports = {first: f"// {what} in the {BATCH} programs from {first}, by {', '.join(map(str, chosen))}"}
            worker.process.kill()
            worker = Worker()
        for seed, text in reports.items():
            args.out.mkdir(parents=True, exist_ok=True)
            (args.out / f"{seed}.wgsl").write_text(text)
            print(f"{seed}: {text.splitlines()[0]}")
        failures += len(reports)
        print(f"{failures} failed; ran {dict(counts)}", file=sys.stderr, flush=True)
    return int(failures > 0)
