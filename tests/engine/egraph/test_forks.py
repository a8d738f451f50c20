import subprocess
import sys

SCRIPT = """
import os, signal, sys, threading
import retint
from retint.engine.egraph import session

shader = "fn f(a: i32, b: i32) -> i32 { return a / b + countOneBits(clamp(a, b, 7)); }"
options = [{}, {"polyfills": {"clamp_int": True}}]
expected = [retint.compile(shader, "wgsl", **one).code for one in options] + [retint.compile(shader).code]

ready, done = threading.Event(), threading.Event()
other = threading.Thread(target=lambda: (retint.compile(shader), ready.set(), done.wait()))
other.start()
ready.wait()
child = os.fork()
if not child:
    signal.alarm(60)
    session.MAX_WEAR = 1  # so that every compile ends with its e-graph worn out
    found = [retint.compile(shader, "wgsl", **one).code for one in options] + [retint.compile(shader).code]
    sys.exit(found != expected)
done.set()
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_process_forked_after_a_compile_compiles_and_exits():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
