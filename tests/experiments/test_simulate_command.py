"""`ucbm simulate`, through its command line."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from ucbm.cli.main import main
from ucbm.experiments import Algorithm, Reservoir, Setting, instance_named, simulate

COMMAND = [sys.executable, "-m", "ucbm", "simulate"]
SHORT_RUN = "--horizon 2e3 --runs 6"
LONG_RUN = "--instance linear --memory 100 --horizon 1e11"


@pytest.fixture
def run_simulate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}

    def run_command(arguments):
        try:
            status = main(["simulate", *arguments.split()])
        except SystemExit as exit_request:
            status = exit_request.code
        return status, *capsys.readouterr()

    yield run_command
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_json_csv_and_plot_hold_what_python_returns(run_simulate, tmp_path):
    status, out, err = run_simulate(
        f"--instance power-0.3 --arms 7 --memory 3 --allocator ucb1 --eta 0.2 {SHORT_RUN} --seed 4 "
        "--schedule queue --jobs 2 --rho 0.3 --points 4 --json r.json --csv r.csv --plot r.png"
    )
    algorithm = Algorithm("ucb-m", 3, eta=0.2, schedule="queue")
    result = simulate(Setting(instance_named("power-0.3", 7), algorithm, 2000, 6, seed=4))
    assert (status, err) == (0, "")
    assert f"mean regret: {result.regret}\n" in out

    document = json.loads((tmp_path / "r.json").read_text())
    assert (document["format"], document["eta"], document["times"]) == (
        1,
        0.2,
        [500, 1000, 1500, 2000],
    )
    assert (document["mean_regret"], document["standard_error"]) == result.regret
    assert document["regrets"] == list(result.regrets)
    assert document["pulls"]["mean"] == list(result.pulls.mean(axis=0))
    assert document["quantile_regret"]["mean"][-1] == pytest.approx(
        result.quantile_regret(0.3).mean
    )

    rows = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text())))
    assert {row["format"] for row in rows} == {"1"}
    for measure in "regret", "quantile_regret", "pulls":
        for column in "mean", "standard_error":
            cells = [float(row[column]) for row in rows if row["measure"] == measure]
            assert cells == document[measure][column]
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("means", ["0.2,0.9,0.5", "0.2 0.9 0.5", "0.2, .9, 5e-1"])
def test_means_option(run_simulate, means):
    _, out, _ = run_simulate(f"--means {means} {SHORT_RUN} --json -")
    document = json.loads(out)
    assert document["arm_means"] == [0.2, 0.9, 0.5]
    assert max(document["pulls"]["mean"]) == document["pulls"]["mean"][1]


def test_beta_option(run_simulate):
    _, out, _ = run_simulate(f"--beta 2 3 --best 0.8 --alpha 0.3 {SHORT_RUN} --json -")
    result = simulate(Setting(Reservoir(2, 3, 0.8), Algorithm("qucb-m", alpha=0.3), 2000, 6))
    assert json.loads(out)["regrets"] == list(result.regrets)


def test_a_single_pull_by_a_rule_with_no_pool(run_simulate, tmp_path):
    arguments = (
        "--instance I3 --algorithm m-run --horizon 1 --runs 1 --json - --csv r.csv --plot r.svg"
    )
    status, out, _ = run_simulate(arguments)
    assert status == 0
    assert json.loads(out)["standard_error"] is None
    assert "nan" not in (tmp_path / "r.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "one of the arguments --instance"),
        ("--instance power-0.6 --arms 2085", "at most 2,084 arms"),
        ("--instance linear --horizon 1.5", "--horizon"),
        ("--instance linear --horizon 1e999", "--horizon"),
        ("--instance linear --horizon 1e12", "at most 100,000,000,000"),
        ("--instance linear --algorithm herschkorn", "cannot run on linear"),
        ("--instance linear --best 0.5", "--best requires --beta"),
        ("--means 0,5 0,9", "--means"),
        ("--means 0.5,high", "high"),
        ("--means 0.5 --arms 3", "requires a finite --instance"),
        ("--beta 1 nan", "b must be from 0.01"),
        ("--beta 1e-300 1e-300 --algorithm herschkorn", "a must be from 0.01"),
        ("--means-file missing.csv", "missing.csv"),
        ("--instance linear --memory 2,,3", "expected comma-separated integers"),
        ("--instance linear --memory 2,1", "memory must be at least 2"),
        ("--instance linear --allocator moss,exp3", "got 'exp3'"),
        ("--instance linear --allocator moss,thompson --eta 1", "eta requires"),
        ("--instance linear --alpha 0.2,0.3", "ucb-m takes no alpha"),
        ("--instance linear --schedule sweep,stack", "got 'stack'"),
        (f"{LONG_RUN} --rho 2", "rho must be"),
        (f"{LONG_RUN} --jobs 0", "jobs must be"),
        (f"{LONG_RUN} --json missing/r.json", "missing/r.json"),
        (f"{LONG_RUN} --csv .", "directory"),
        (f"{LONG_RUN} --json r.json --plot r.gif", "must end in .png"),
        (f"{LONG_RUN} --json r --csv ./r", "same file as --json"),
        (f"{LONG_RUN} --cluster pigeon://127.0.0.1", "no Dask scheduler"),
    ],
)
def test_invalid_input_is_rejected_before_simulating(run_simulate, tmp_path, arguments, message):
    status, out, err = run_simulate(arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert list(tmp_path.iterdir()) == []


def test_lists_give_every_combination_in_one_table_and_one_file(run_simulate, tmp_path):
    status, out, _ = run_simulate(
        f"--instance linear --arms 6 --memory 2,3,2 --allocator ucb1,moss --eta 1,0.2 {SHORT_RUN} "
        "--algorithm ucb-m,constant-space --json r.json --csv r.csv --plot r.svg"
    )
    algorithms = [
        *(Algorithm("ucb-m", memory, eta=eta) for eta in (1, 0.2) for memory in (2, 3)),
        *(Algorithm("ucb-m", memory, "moss") for memory in (2, 3)),
        Algorithm("constant-space"),
    ]
    documents = json.loads((tmp_path / "r.json").read_text())["results"]
    rows = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text()))
    final_rows = [row for row in rows if (row["measure"], row["time"]) == ("regret", "2000")]
    assert status == 0
    for algorithm, line, document, row in zip(
        algorithms, out.splitlines()[2:], documents, final_rows, strict=True
    ):
        result = simulate(Setting(instance_named("linear", 6), algorithm, 2000, 6))
        assert line.startswith(f"{algorithm}  ")
        assert f" {result.regret} " in line
        assert document["regrets"] == list(result.regrets)
        assert float(row["mean"]) == pytest.approx(result.regret.mean)
    assert "<svg" in (tmp_path / "r.svg").read_text()


def test_means_file_is_read_and_never_overwritten(run_simulate, tmp_path):
    (tmp_path / "means.csv").write_text(",mean\n0,0.25\n1,0.75\n")
    _, out, _ = run_simulate(f"--means-file means.csv {SHORT_RUN} --json -")
    assert json.loads(out)["arm_means"] == [0.25, 0.75]
    status, _, err = run_simulate(f"--means-file means.csv {SHORT_RUN} --csv means.csv")
    assert status == 2
    assert "same file as the input" in err


def test_disabled_jit_is_an_error_and_the_plot_backend_is_ignored(tmp_path):
    process = subprocess.run(
        [*COMMAND, *f"{LONG_RUN} --plot r.png".split()],  # Matplotlib is imported first.
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "MPLBACKEND": "unknown"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    expected = "ucbm: error: the simulator requires compilation: unset NUMBA_DISABLE_JIT\n"
    assert (process.returncode, process.stderr) == (2, expected)


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is full")
def test_a_full_disk_loses_neither_the_summary_nor_the_other_files(run_simulate, tmp_path):
    status, out, err = run_simulate(f"--instance linear {SHORT_RUN} --json /dev/full --csv r.csv")
    assert status == 2
    assert "mean regret" in out
    assert "/dev/full" in err
    assert (tmp_path / "r.csv").stat().st_size > 0


def test_closed_pipe_loses_no_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = f"--instance linear {SHORT_RUN} --csv - --json r.json".split()
    process = subprocess.run(
        [*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path
    )
    os.close(writer)
    assert process.returncode == 0
    assert process.stderr.decode().splitlines()[-1].startswith("pulls of the best arm")
    assert json.loads((tmp_path / "r.json").read_text())["runs"] == 6


@pytest.mark.parametrize(("jobs", "signal_number"), [(1, signal.SIGINT), (2, signal.SIGTERM)])
def test_a_signal_stops_a_long_run_and_keeps_the_old_file(tmp_path, jobs, signal_number):
    simulate(Setting(instance_named("linear"), Algorithm("ucb-m"), 1, 1))  # Compiles.
    (tmp_path / "r.json").write_text("old")
    with psutil.Popen(
        [*COMMAND, *f"{LONG_RUN} --jobs {jobs} --json r.json".split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not any(t.user_time > 0.5 for t in process.threads() if t.id != process.pid):
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal_number)
            _, err = process.communicate(timeout=60)  # Returns once the pipe is closed.
        finally:
            if process.poll() is None:
                process.kill()
    assert process.returncode == 128 + signal_number
    assert err == b"ucbm: interrupted\n"
    assert (tmp_path / "r.json").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "unused_modules"),
    [
        ("simulate --help", "numpy numba joblib matplotlib"),
        ("reproduce --help", "numpy numba joblib matplotlib"),
        (f"simulate --instance linear {SHORT_RUN}", "matplotlib distributed rich ucbm.conformance"),
    ],
)
def test_command_imports_only_the_modules_that_it_uses(arguments, unused_modules):
    code = (
        "import atexit, sys; from ucbm.cli.main import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    process = subprocess.run([sys.executable, "-c", code, *arguments.split()], capture_output=True)
    loaded = process.stderr.decode().split()
    assert f"ucbm.cli.{arguments.split()[0]}" in loaded
    assert not set(unused_modules.split()) & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "missing"),
    [(f"simulate {LONG_RUN} --plot r.png", "matplotlib"), ("reproduce --out out", "numba")],
)
def test_a_missing_extra_is_named_before_any_work(tmp_path, arguments, missing):
    code = f"import sys; sys.modules['{missing}'] = None; import ucbm.__main__"
    command = [sys.executable, "-c", code, *arguments.split()]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert process.returncode == 2
    assert 'pip install ".[experiments]"' in process.stderr
