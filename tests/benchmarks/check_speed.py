"""Time whole `ucbm check` commands on the C port, and a plain lock-step driver.

    python tests/benchmarks/check_speed.py [OTHER_UCBM]

The drivers alternate, and each gets its minimum wall time. Only `ucbm check` includes the start of
Python. OTHER_UCBM is the `ucbm` command of another version, to time beside this one.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from ucbm.conformance.cases.traces import GOLDEN_DIRECTORY

REPEAT_COUNT = 3
SOURCES = Path(__file__).parents[2] / "docs" / "ports" / "c"
FAULTS = {
    "a wrong index": ("sqrt(2 * log(t)", "sqrt(3 * log(t)"),
    "sums that survive": ("sub->sums[slot] = 0;", ""),
    "a tripled budget": ("budget *= 2", "budget *= 3"),
    "an arm in two slots": ("n < run->excluded_arm ?", "n <= run->excluded_arm ?"),
    "a permitted tie rule": ("index > highest", "index >= highest"),
    "a 16-bit clock": ("t = (real)sub->clock,", "t = (real)(uint16_t)sub->clock,"),
}
UCBM = Path(sys.executable).with_name("ucbm")


def run_check(ucbm: Path | str, port: Path, *options: str, expected_status: int = 0) -> int:
    """Run the command as a user would, and return the number of pulls that it compared."""
    command = [ucbm, "check", *options, "--", port]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=port.parent)
    assert process.returncode == expected_status, process.stdout
    [pull_count] = re.findall(r"([\d,]+)\s+pulls\s+were\s+compared", process.stdout)
    return int(pull_count.replace(",", ""))


def run_lock_step(port: Path) -> int:
    """Play the golden traces with a plain driver: read a line, compare it, and write the reply.

    It has one process for all the cases, binary pipes, one write for each reply, and no timeouts.
    """
    pull_count = 0
    with subprocess.Popen([port], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        write, flush = process.stdin.write, process.stdin.flush
        for path in GOLDEN_DIRECTORY.glob("*.json"):
            trace = json.loads(path.read_bytes())
            keys = " ".join(f"{key}={value}" for key, value in trace["settings"].items())
            write(f"start version=1 {keys}\n".encode())
            flush()
            steps = zip(trace["pulls"], trace["rewards"], strict=True)
            samples = iter(trace.get("samples", []))
            for line in process.stdout:
                fields = line.split()
                if fields[0] == b"pull":
                    arm, reward = next(steps)
                    assert int(fields[1]) == arm
                    write(b"reward %r\n" % reward)
                    pull_count += 1
                elif fields[0] == b"beta":
                    a, b, sample = next(samples)
                    assert (float(fields[1]), float(fields[2])) == (a, b)
                    write(b"sample %r\n" % sample)
                elif fields[0] == b"done":
                    break
                flush()
    return pull_count


def compile_port(directory: Path, old_text: str = "", new_text: str = "") -> Path:
    """Compile the example, with `old_text` replaced in its algorithm."""
    source = shutil.copytree(SOURCES, directory) / "ucb_m.c"
    source.write_text(source.read_text().replace(old_text, new_text))
    command = ["cc", "-O2", *directory.glob("*.c"), "-o", directory / "port", "-lm"]
    subprocess.run(command, check=True)
    return directory / "port"


def delay_start(port: Path) -> Path:
    """Return a script that starts `port` after 3 seconds."""
    script = port.with_name("slow-port")
    script.write_text(f"#!/bin/sh\nsleep 3\nexec '{port}'\n")
    script.chmod(0o755)
    return script


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        port = compile_port(Path(directory, "correct"))
        drivers = {
            "A lock-step driver, golden traces": partial(run_lock_step, port),
            "`ucbm check --case '*'`, golden traces": partial(run_check, UCBM, port, "--case", "*"),
            "`ucbm check`": partial(run_check, UCBM, port),
        }
        run_failing_check = partial(run_check, UCBM, expected_status=1)
        wrong_ports = [compile_port(Path(directory, name), *each) for name, each in FAULTS.items()]
        for name, wrong_port in zip(FAULTS, wrong_ports, strict=True):
            drivers[f"`ucbm check`, {name}"] = partial(run_failing_check, wrong_port)
        drivers["`ucbm check`, a 3 s start"] = partial(run_check, UCBM, delay_start(port))
        slow_port = delay_start(wrong_ports[0])
        drivers["`ucbm check`, a 3 s start and a wrong index"] = partial(
            run_failing_check, slow_port
        )
        for other_ucbm in sys.argv[1:]:
            drivers[f"`{other_ucbm} check`"] = partial(run_check, other_ucbm, port)
        timings: dict[str, list[tuple[float, int]]] = {name: [] for name in drivers}
        for _ in range(REPEAT_COUNT):
            for name, run_driver in drivers.items():
                start_time, pull_count = time.perf_counter(), run_driver()
                timings[name].append((time.perf_counter() - start_time, pull_count))
    print("| Driver | Seconds | Pulls compared |\n|---|--:|--:|")
    for name, runs in timings.items():
        print("| {} | {:.2f} | {:,} |".format(name, *min(runs)))


if __name__ == "__main__":
    main()
