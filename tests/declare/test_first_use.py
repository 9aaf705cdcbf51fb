"""What is built on first use is safe across threads and fork."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.one_engine

FORK_DURING_FIRST_USE = """
import os, signal, threading, time
import attrs
import reflectfb as fb

started = threading.Event()

def slowly():
    started.set()
    time.sleep(0.3)
    return int

@attrs.define
class Slow:
    n: "slowly()"

threading.Thread(target=fb.encode, args=(Slow(1),)).start()
started.wait()
if os.fork() == 0:
    signal.alarm(20)
    worker = threading.Thread(target=lambda: print(fb.decode(Slow, fb.encode(Slow(2))), flush=True))
    worker.start()
    worker.join()
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_another_threads_first_use_can_encode():
    command = [sys.executable, "-c", FORK_DURING_FIRST_USE]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "Slow(n=2)\n"
