"""Time every interface: python -m tests.benchmarks.interface_latency [TEXT ...]

With TEXT, only the rows that contain it are timed. Commands are timed whole, start-up included.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from random import Random
from timeit import repeat

from tests.support.processes import ENVIRONMENT, ROOT
from ucbm import MOSS, UCB1, UCBM, Thompson, restore, snapshot

BIN = Path(sys.executable).parent
SHELL = ENVIRONMENT | {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": ""}
PYTHON_PORT = f"python {ROOT}/docs/ports/python/adapter.py"
SIMULATE = "ucbm simulate --instance linear --arms 37 --memory 7 --allocator moss --seed 1 --jobs 1"
KIT = """
from ucbm.testing import Conformance

class TestIt(Conformance):
    examples = {examples}

    def build(self, settings, rng):
        return settings.reference(rng)
"""


def write_log(rows, memory, allocator):
    """Write a log, and return the command that audits it."""
    allocators = {"ucb1": UCB1(), "moss": MOSS(), "thompson": Thompson(1)}
    arm_count = 17 if rows < 10**4 else 173
    policy, rng = UCBM(arm_count, memory, allocators[allocator], horizon=rows), Random(1)
    with Path("log.csv").open("w") as file:
        file.write("arm,reward\n")
        for _ in range(rows):
            arm = policy.select()
            policy.update(reward := int(rng.random() < arm / arm_count))
            file.write(f"{arm + 1},{reward}\n")
    return f"ucbm audit log.csv --arms {arm_count} --memory {memory} --allocator {allocator}"


def write_kit_test(examples):
    Path("test_kit.py").write_text(KIT.format(examples=examples))
    return "pytest -q test_kit.py"


@cache
def compile_c_port():
    subprocess.run(f"cc -O2 {ROOT}/docs/ports/c/*.c -o port -lm", shell=True, check=True)
    return "./port"


COMMANDS = {
    "`python -c pass`, for comparison": lambda: "python -c pass",
    "`import ucbm`": lambda: "python -c 'import ucbm'",
    "`ucbm --help`": lambda: "ucbm --help",
    "`check`, one case, C port": lambda: (
        f"ucbm check --case '*ucb1-sweep-example' -- {compile_c_port()}"
    ),
    "`check`, C port": lambda: f"ucbm check -- {compile_c_port()}",
    "`check`, Python port": lambda: f"ucbm check -- {PYTHON_PORT}",
    "`check --level paper`, C port": lambda: f"ucbm check --level paper -- {compile_c_port()}",
    "`check --level paper`, Python port": lambda: f"ucbm check --level paper -- {PYTHON_PORT}",
    "`fuzz`, 500 cases, Python port": lambda: f"ucbm fuzz --seed 7 -- {PYTHON_PORT}",
    "`audit`, 10^3 rows, UCB1, M = 3": lambda: write_log(10**3, 3, "ucb1"),
    "`audit`, 10^6 rows, UCB1, M = 30": lambda: write_log(10**6, 30, "ucb1"),
    "`record`, 10^5 pulls": lambda: "ucbm record --arms 37 --memory 7 --horizon 1e5 --out t.json",
    "`explain`, 135 pulls": lambda: "ucbm explain ucb-m-ucb1-sweep-example",
    "`explain`, from pull 199,000": lambda: (
        "ucbm explain ucb-m-ucb1-sweep-late-phases --from 199000"
    ),
    "the pytest kit, 100 examples": lambda: write_kit_test(100),
    "`simulate`, 10 runs of 10^4 pulls": lambda: f"{SIMULATE} --horizon 10000 --runs 10",
    "`simulate`, 100 runs of 10^6 pulls": lambda: f"{SIMULATE} --horizon 1000000 --runs 100",
}


def time_command(command):
    """Return wall seconds and peak megabytes, by GNU time. A fast command gets three runs."""
    runs = []
    while len(runs) < (3 if not runs or min(runs)[0] < 2 else 1):
        start_time = time.perf_counter()
        arguments = ["time", "-f", "%M", "-o", "peak", "sh", "-c", command]
        subprocess.run(arguments, env=SHELL, stdout=subprocess.DEVNULL, check=True)
        runs.append((time.perf_counter() - start_time, int(Path("peak").read_text()) / 1024))
    return min(runs)


def time_snapshot(memory, allocator):
    policy = UCBM(10 * memory, memory, allocator)
    for _ in range(3 * memory):
        policy.update(policy.select() % 2)
    return min(repeat(lambda: restore(snapshot(policy)), number=20)) / 20


with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    print("| Interface | Seconds | Peak MB |\n|---|--:|--:|")
    for title, prepare in COMMANDS.items():
        if any(text in title for text in sys.argv[1:] or [""]):
            print("| {} | {:.2f} | {:.0f} |".format(title, *time_command(prepare())), flush=True)
    for memory, allocator in ((10, UCB1()), (100, UCB1()), (10, Thompson(1))):
        title = f"`snapshot` and `restore`, {type(allocator).__name__}, M = {memory}"
        print(f"| {title} | {time_snapshot(memory, allocator):.5f} | |")
