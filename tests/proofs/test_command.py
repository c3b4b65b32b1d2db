"""`python -m proofs`'s output and exit statuses."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from proofs import __main__ as command
from proofs.claims import CLAIMS
from proofs.prover.evidence import Verdict
from tests.proofs.mutation import mutate_function
from ucbm.algorithms import phases
from ucbm.outputs import Outputs

ROOT = Path(__file__).parents[2]


def start_command(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "proofs", *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def test_named_claim_lists_its_evidence(capsys):
    assert command.main(["corollary 4.3"]) == 0
    output = capsys.readouterr().out
    assert "proved given Theorem 3.1" in output
    assert "budget_doubles (proved in Z3)" in output
    assert "1 claim: 1 proved given assumptions" in output


def test_mutated_reference_exits_1_and_names_the_step(capsys):
    with mutate_function(phases.double_budget, "2 *", "1 +"):
        assert command.main(["4.1, phases"]) == 1
    output = capsys.readouterr().out
    assert "proofs.theorems.phases.budget_doubles: " in output
    assert "the step at phases.py:" in output


def test_exported_conditions_are_those_that_cvc5_confirms(capsys, tmp_path):
    script = tmp_path / "conditions.smt2"
    assert command.main(["linear instance", "--cvc5", "--smtlib", str(script)]) == 0
    count = script.read_text(encoding="utf-8").count("(check-sat)")
    assert count > 0
    assert f"cvc5 confirms {count} of {count} conditions." in capsys.readouterr().out


def test_unexpected_verdict_exits_1_and_writes_no_page(capsys, tmp_path):
    [claim] = command.select_claims(CLAIMS, ["linear instance"])
    outputs = Outputs({"--page": tmp_path / "page.md"})
    claims = [replace(claim, verdict=Verdict.MISPRINT)]
    assert command.check_claims(claims, outputs, command.Options()) == 1
    assert "UNEXPECTED VERDICT: expected misprint" in capsys.readouterr().out
    assert not (tmp_path / "page.md").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fast"], "unrecognized arguments"),
        (["9.9"], "no claim has '9.9'"),
        (["linear", "--page", "page.md"], "mutually exclusive"),
        (["--page", str(ROOT)], "cannot write --page"),
    ],
)
def test_invalid_usage_exits_2(capsys, arguments, message):
    with pytest.raises(SystemExit) as exit_info:
        command.main(arguments)
    assert exit_info.value.code == 2
    assert message in capsys.readouterr().err


def test_a_missing_solver_is_named(tmp_path):
    (tmp_path / "z3.py").write_text("raise ModuleNotFoundError(name='z3')")
    with start_command(PYTHONPATH=str(tmp_path)) as process:
        _, errors = process.communicate()
    assert process.returncode == 2
    assert errors.strip() == b'The proofs need z3. Run: pip install ".[dev]"'


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGPIPE"])
def test_signal_terminates_without_traceback(signal_name):
    with start_command("Section 3", "4.1", PYTHONIOENCODING="ascii") as process:
        process.stdout.readline()
        if signal_name == "SIGINT":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.Signals[signal_name]
