"""A pass requires evidence, and rounding neither fails a correct log nor passes a wrong one."""

from random import Random

import numpy as np
import pytest

from tests.support.runs import (
    build_settings,
    draw_binary,
    draw_continuous,
    draw_five_levels,
    generate_pulls,
)
from ucbm.conformance.audit.stored_precision import compute_stored_error
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import FREEDOMS
from ucbm.conformance.diagnosis.rules import Rules

SIZE = "--arms 6 --memory 3"
THOMPSON = f"{SIZE} --allocator thompson"


def test_pass_states_its_power_and_what_was_not_tested(audit):
    result = audit(generate_pulls(build_settings(horizon=60, eta=0.5)), f"{SIZE} --eta 0.5")
    minimum, maximum = result.report["width_range"]
    assert result.status == 0
    assert 0 < minimum <= 0.5 <= maximum < 1
    assert f"η between {minimum:g} and {maximum:g}" in result.text
    assert "the doubled budget of phase 2" in result.text


def test_forwarding_is_listed_as_untested_until_the_best_mean_differs(audit):
    note = "most played arm and not the best mean"
    assert note in audit(generate_pulls(build_settings(), draw_reward=lambda _, q: q)).text
    pulls = generate_pulls(build_settings(arms=40), draw_reward=lambda rng, _: rng.random())
    result = audit(pulls, "--arms 40 --memory 3")
    assert (result.status, note in result.text) == (0, False)


@pytest.mark.parametrize(
    ("row_count", "message"),
    [(0, "only opening pulls"), (15, "before the first eviction"), (45, "starts at pull 46")],
)
def test_run_that_ends_before_phase_2_is_inconclusive(audit, row_count, message):
    result = audit([*generate_pulls(build_settings())][:row_count])
    assert (result.status, result.report["conforms"]) == (2, False)
    assert message in result.text


def test_qucb_m_without_eviction_is_inconclusive(audit):
    result = audit(generate_pulls(build_settings(arms=8, memory=8)), "--alpha 0.205 --memory 10")
    assert result.status == 2
    assert "starts at pull 104,793" in result.text


def test_equal_rewards_do_not_bound_the_exploration_term(audit):
    result = audit([(step % 3, 1) for step in range(3_000)], "--arms 3 --memory 3")
    assert result.status == 2
    assert "do not bound the exploration term" in result.text


@pytest.mark.parametrize("level", ["exact", "paper"])
@pytest.mark.parametrize("allocator", ["ucb1", "moss"])
@pytest.mark.parametrize(
    ("text_format", "status"),
    [("!r", 0), (":.6f", 0), (":.3g", 0), (":.2e", 0), (":.2f", 0), (":.1%", 0), (":.1f", 2)],
)
def test_correct_log_with_rounded_rewards_does_not_fail(
    audit, text_format, status, allocator, level
):
    pulls = generate_pulls(build_settings(allocator), draw_reward=draw_continuous)
    flags = f"{SIZE} --allocator {allocator} --level {level}"
    assert audit(pulls, flags, f"{{}},{{{text_format}}}").status == status


@pytest.mark.parametrize(
    ("draw_reward", "text_format", "eta", "status"),
    [
        (draw_binary, ".0f", 1.01, 1),
        (draw_binary, ".6f", 1.01, 1),
        (draw_binary, ".2f", 1.01, 2),
        (draw_five_levels, ".2f", 1.01, 2),
        (draw_five_levels, ".6f", 1.01, 1),
        (draw_continuous, ".1f", 1.05, 2),
        (draw_continuous, ".2f", 1.02, 2),
        (draw_continuous, ".2f", 1.1, 1),
    ],
)
def test_wrong_log_does_not_pass_under_rounding(audit, draw_reward, text_format, eta, status):
    pulls = [*generate_pulls(build_settings(eta=eta, horizon=3_000), draw_reward=draw_reward)]
    row_format = f"{{}},{{:{text_format}}}"
    result = audit(pulls, row_format=row_format)
    assert result.status == status
    assert ("pass --tolerance 1e-06" in result.text) == (status == 2)


@pytest.mark.parametrize(
    ("convert_reward", "text_format"),
    [
        (lambda reward: round(reward, 2), ":f"),
        (lambda reward: round(reward, 2), ":.18e"),
        (lambda reward: float(np.float32(round(reward, 2))), "!r"),
        (lambda reward: float(f"{reward:.2g}"), ":.7e"),
        (lambda reward: float(np.float16(reward)), ":.18e"),
    ],
)
def test_rounding_before_printing_is_inconclusive(audit, convert_reward, text_format):
    def audit_converted(eta):
        pulls = generate_pulls(build_settings(eta=eta, horizon=3_000), draw_reward=draw_continuous)
        rows = [(pull.arm, convert_reward(pull.reward)) for pull in pulls]
        return audit(rows, row_format=f"{{}},{{{text_format}}}")

    result = audit_converted(eta=1.0)
    assert result.status == 2
    assert "before they were printed" in result.text
    assert audit_converted(eta=2.0).status == 1


def test_stored_error_recognizes_the_text_of_half_precision_floats():
    rewards = np.random.default_rng(0).random(200)
    printed = rewards.astype(np.float16).astype(str).astype(np.float64)
    assert abs(printed - rewards).max() <= compute_stored_error([printed], 5e-5) == 2.0**-11
    assert compute_stored_error([printed, rewards], 5e-17) == 0


def test_four_decimal_places_pass_when_printed_with_more(audit):
    pulls = generate_pulls(build_settings(arms=3, horizon=20_000), draw_reward=draw_continuous)
    rows = [(pull.arm, round(pull.reward, 4)) for pull in pulls]
    result = audit(rows, "--arms 3 --memory 3", "{},{:.18e}")
    assert (result.status, result.report["tolerance"]) == (0, pytest.approx(1.01e-4))


def test_tolerance_option_settles_an_inconclusive_rounding(audit):
    pulls = [*generate_pulls(build_settings(), draw_reward=draw_continuous)]
    assert audit(pulls, f"{SIZE} --tolerance 1e-06", "{},{:.1f}").status == 1
    assert audit(pulls, f"{SIZE} --tolerance 0.1", "{},{:.1f}").status == 0


def test_exact_rewards_with_one_decimal_pass_at_the_default_tolerance(audit):
    pulls = generate_pulls(build_settings(), draw_reward=lambda rng, q: round(q * rng.random(), 1))
    result = audit(pulls, row_format="{},{:.1f}")
    assert (result.status, result.report["tolerance"]) == (0, 1e-6)


def test_single_precision_sums_do_not_fail(audit):
    def record_reward(slot, reward):
        total = float(np.float32(slot.total) + np.float32(reward))
        return slot._replace(pull_count=slot.pull_count + 1, total=total)

    settings = build_settings(arms=2, horizon=12_000)
    pulls = [
        *generate_pulls(
            settings, Rules(record_reward=record_reward), lambda _, q: float(np.float32(q))
        )
    ]
    result = audit(pulls, "--arms 2 --memory 3")
    assert result.status == 2
    tolerance = result.text.rpartition("--tolerance ")[2].split()[0].rstrip(".")
    assert audit(pulls, f"--arms 2 --memory 3 --tolerance {tolerance}").status == 0


@pytest.mark.parametrize(("text_format", "status"), [(".0f", 1), (".6f", 2)])
def test_wrong_tie_break_does_not_pass_the_exact_level(audit, text_format, status):
    pulls = generate_pulls(build_settings(), FREEDOMS["ties-last"].rules)
    assert audit(pulls, f"{SIZE} --level exact", f"{{}},{{:{text_format}}}").status == status


def test_thompson_needs_evidence_against_uniform_and_greedy_selection(audit):
    pulls = [*generate_pulls(build_settings("thompson", arms=3, horizon=2_000))]
    flags = "--arms 3 --memory 3 --allocator thompson"
    assert audit(pulls, flags).status == 0
    result = audit(pulls[:10], flags)
    assert result.status == 2
    assert "do not rule out" in result.text


def test_thompson_is_tested_late_in_a_subphase(audit):
    rng, pulls = Random(0), [*generate_pulls(build_settings("thompson", 3, horizon=3_000))]
    pulls += [(rng.randrange(3), rng.randrange(2)) for _ in range(2_000)]
    result = audit(pulls, "--arms 3 --memory 3 --allocator thompson", "{},{:g}")
    assert (result.status, result.report["finding"]["step"] > 3_000) == (1, True)


def test_one_fractional_reward_does_not_disable_the_test_of_thompson(audit):
    pulls = [*generate_pulls(build_settings("thompson"), FAULTS["beta-swapped"].rules)]
    pulls[-1] = pulls[-1]._replace(reward=0.5)
    assert audit(pulls, THOMPSON, "{},{:g}").status == 1


def test_fractional_rewards_are_named_as_the_cause(audit):
    result = audit(
        generate_pulls(build_settings("thompson"), draw_reward=draw_continuous), THOMPSON
    )
    assert result.status == 2
    assert "Bernoulli trials" in result.text
