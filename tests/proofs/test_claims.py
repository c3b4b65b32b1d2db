"""Every verdict is the expected one, every reference resolves, and docs/claims.md is current."""

import ast
import importlib
import os
import subprocess
import sys
from math import log2
from pathlib import Path

import pytest
from scipy.optimize import minimize_scalar

from proofs.claims import CLAIMS, list_evidence
from proofs.prover.evidence import Evidence, Kind
from proofs.prover.intervals import compute_enclosure
from proofs.reporting.markdown import COMMAND
from proofs.theorems.exponents import compute_best_alpha
from proofs.theorems.gamma import GAMMA
from ucbm.algorithms.qucb_m import DEFAULT_ALPHA

ROOT = Path(__file__).parents[2]


def list_defined_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def test_every_verdict_is_expected_and_page_is_current(tmp_path):
    page = tmp_path / "claims.md"
    run = subprocess.run(
        [sys.executable, "-m", "proofs", "--page", page],
        cwd=ROOT,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    assert (run.returncode, run.stderr) == (0, ""), run.stdout
    assert all(claim.name in run.stdout for claim in CLAIMS)
    committed = (ROOT / "docs/claims.md").read_text(encoding="utf-8")
    assert committed == page.read_text(encoding="utf-8"), f"run: {COMMAND}"


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_claim_references_resolve(claim):
    assert claim.code
    assert claim.tests
    for reference in (*claim.code, *claim.tests):
        path, _, name = reference.partition("::")
        assert name in ("", *list_defined_names(ROOT / path)), reference


def test_claims_include_every_numbered_statement():
    numbered = {claim.name.partition(",")[0] for claim in CLAIMS}
    assert numbered >= {
        *(f"Theorem {n}" for n in ("3.1", "4.1", "5.1")),
        *(f"Corollary {n}" for n in ("4.2", "4.3")),
        *(f"Lemma {n}" for n in ("4.4", "4.5", "4.6", "4.7", "A.1", "A.2", "C.1", "C.2", "C.3")),
    }


def test_every_claim_with_a_counterexample_states_what_holds():
    claims = [c for c in CLAIMS if any(item.kind is Kind.COUNTEREXAMPLE for item in c.evidence)]
    assert len(claims) == 5
    assert all(claim.note for claim in claims)


def test_every_theorem_supports_a_claim():
    modules = [
        importlib.import_module(f"proofs.theorems.{p.stem}")
        for p in ROOT.glob("proofs/theorems/[!_]*.py")
    ]
    written = {e for module in modules for e in vars(module).values() if isinstance(e, Evidence)}
    assert [item.name for item in written - set(list_evidence())] == []
    assert all(item.summary for item in written)


def test_only_cited_theorems_and_probability_are_assumed():
    assert {e.label for e in set(list_evidence()) if e.kind is Kind.ASSUMPTION} == {
        *("Theorem 3.1", "Lemma 4.6", "Equation 6"),
        *(
            "tower rule",
            "independent rounds",
            "independent draws",
            "Hoeffding's maximal inequality",
        ),
    }


def test_our_bound_assumes_only_hoeffding_and_the_tower_rule():
    [claim] = [claim for claim in CLAIMS if claim.name == "Our regret bound"]
    labels = {e.label for e in list_evidence([claim]) if e.kind is Kind.ASSUMPTION}
    assert labels == {"Hoeffding's maximal inequality", "tower rule"}


def test_the_default_alpha_is_the_derived_minimiser():
    assert round(float(compute_enclosure(compute_best_alpha()).low), 3) == DEFAULT_ALPHA


def test_gamma_agrees_with_a_numerical_search():
    search = minimize_scalar(lambda x: -log2(log2(x)) / log2(x), bounds=(1.001, 1000))
    assert -search.fun == pytest.approx(float(compute_enclosure(GAMMA).low), abs=1e-9)
