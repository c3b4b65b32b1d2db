"""`ucbm reproduce`: its plan, its criteria, and its output directory."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from ucbm import InputError
from ucbm.cli.main import main
from ucbm.experiments import Result, simulate
from ucbm.experiments.paper.hypothesis_tests import Comparison, Quantity, Statement
from ucbm.experiments.paper.plan import SCHEDULES, UCB, VARIANTS, Plan
from ucbm.experiments.paper.reproduction import Reproduction
from ucbm.experiments.paper.statements import list_statements
from ucbm.experiments.paper.store import CheckpointStore
from ucbm.experiments.results import Runs

TINY_PLAN = Plan(horizon=300, figure_runs=4, table_runs=4)
FIGURE_NAMES = [f"figure-{number}" for number in range(2, 7)] + ["table-1", "table-2"]
PUBLISHED_DIRECTORY = Path(__file__).parents[2] / "docs" / "reproduction"
NOISE = np.array([1.0, -1.0] * 10)
RELEASED_MANIFEST = {
    **{"format": 1, "horizon": 10**6, "figure_runs": 100, "table_runs": 20, "seed": 0},
    **{"engine": "0123456789abcdef", "numpy": np.__version__},
}


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def build_comparison(difference):
    return Comparison("I1", Quantity("lower", 0 * NOISE), Quantity("higher", NOISE + difference))


def compute_consistent_regret(setting):
    """Return a regret that is consistent with every statement."""
    algorithm = setting.algorithm
    if algorithm.allocator is None:
        return 9_000
    regret = 150 - algorithm.memory
    if algorithm.eta == 1:
        regret = np.interp(algorithm.memory, (2, 20, 95, 100), (300, 500, 400, 200))
    return regret + 1_000 * (str(algorithm.alpha) == "0.205")


def list_verdicts(compute_regrets, schedule="sweep"):
    def build_result(setting):
        regrets = np.zeros((setting.runs, 1)) + np.reshape(compute_regrets(setting), (-1, 1))
        pulls = np.repeat(regrets, setting.arm_count, axis=1)
        return Result(setting, Runs(regrets, pulls, np.zeros((setting.runs, 0))))

    results = {setting: build_result(setting) for setting in TINY_PLAN.list_settings()}
    return [statement.verdict for statement in list_statements(TINY_PLAN, results, schedule)]


@pytest.fixture(scope="module")
def simulated_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reproduction")
    Reproduction(directory, TINY_PLAN).simulate_missing(jobs=1)
    return directory


def test_default_plan_has_the_sizes_of_the_paper():
    sizes = {(each.horizon, each.runs) for each in Plan().list_settings()}
    assert sizes == {(10**4, 100), (10**5, 100), (10**6, 100), (10**6, 20)}


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.label)
def test_schedules_share_exactly_the_runs_that_are_identical(variant):
    plan = replace(TINY_PLAN, figure_runs=1)
    series = [plan.list_memory_series(5, variant, schedule, 30_000) for schedule in SCHEDULES]
    for topped_up, short in zip(*series, strict=True):
        algorithm = variant.build_ucb_m(topped_up.algorithm.memory, "sweep-short")
        regret = simulate(replace(topped_up, algorithm=algorithm), jobs=1).regret.mean
        assert (regret == simulate(topped_up, jobs=1).regret.mean) == (short == topped_up)


@pytest.mark.parametrize(
    ("differences", "quantifier", "verdict"),
    [
        ([5, 5, 5], "all", "reproduced"),
        ([5, 5, 0], "all", "inconclusive"),
        ([5, 5, -5], "all", "not reproduced"),
        ([0.55, 5, 5, 5, 5], "all", "reproduced"),
        ([-0.55], "all", "not reproduced"),
        ([-0.55, 5, 5, 5, 5], "all", "inconclusive"),
        ([5, 5, -5], "most", "reproduced"),
        ([5, 0, -5], "most", "inconclusive"),
        ([5, 5, -5, -5], "most", "not reproduced"),
        ([0, 0, -5, 0.55], "none", "reproduced"),
        ([0, 0, -5, 5], "none", "not reproduced"),
    ],
)
def test_verdict_follows_the_quantifier(differences, quantifier, verdict):
    comparisons = [build_comparison(difference) for difference in differences]
    assert Statement("", "", comparisons, quantifier).verdict == verdict


def test_finding_is_a_paired_t_test():
    comparison = build_comparison(0.5)
    p_value = stats.ttest_rel(comparison.higher.samples, comparison.lower.samples).pvalue
    assert comparison.decide_finding(p_value * 1.01, 0.05) == "holds"
    assert comparison.decide_finding(p_value * 0.99, 0.05) == "unclear"


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("sign", "verdict"), [(1, "reproduced"), (-1, "not reproduced")])
def test_every_statement_can_have_either_verdict(schedule, sign, verdict):
    verdicts = list_verdicts(lambda setting: sign * compute_consistent_regret(setting), schedule)
    assert verdicts == [verdict] * 19


def test_trend_tolerates_one_step_in_the_opposite_direction():
    def compute_regret(setting):
        return compute_consistent_regret(setting) + 20 * (setting.algorithm.memory == 50)

    assert list_verdicts(compute_regret)[7:10] == ["reproduced"] * 3


def test_peak_is_not_tested_on_the_runs_that_locate_it():
    def compute_regrets(setting):
        return [compute_consistent_regret(setting), 300 + (setting.algorithm.memory or 0)] * 2

    assert list_verdicts(compute_regrets)[10:12] == ["reproduced", "not reproduced"]


def test_verdict_uses_only_its_schedule_and_its_instance():
    def compute_regret(setting):
        is_reversed = (
            setting.algorithm.schedule == "sweep-short" or "power" in setting.instance.name
        )
        return compute_consistent_regret(setting) * (-1 if is_reversed else 1)

    assert list_verdicts(compute_regret, "sweep")[3:13] == ["reproduced"] * 10
    assert list_verdicts(compute_regret, "sweep-short")[3:7] == ["not reproduced"] * 4


def test_interrupted_reproduction_resumes_with_the_same_results(tmp_path, simulated_directory):
    first = Reproduction(tmp_path, TINY_PLAN)

    def interrupt_after_30_settings(_pull_count):
        if len(first.results) == 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        first.simulate_missing(jobs=1, progress=interrupt_after_30_settings)
    (temporary_path := tmp_path / "checkpoints" / ".ucbm-0.tmp").touch()
    second = Reproduction(tmp_path, TINY_PLAN)
    assert (len(second.results), temporary_path.exists()) == (30, False)
    second.simulate_missing(jobs=1)
    for setting, expected in Reproduction(simulated_directory, TINY_PLAN).results.items():
        assert second.results[setting].regrets.tolist() == expected.regrets.tolist()


def test_damaged_or_foreign_checkpoint_is_not_loaded(tmp_path, simulated_directory):
    shutil.copytree(simulated_directory, tmp_path, dirs_exist_ok=True)
    empty, truncated, corrupted, foreign, *others = sorted(tmp_path.glob("checkpoints/*.npz"))
    empty.write_bytes(b"")
    truncated.write_bytes(truncated.read_bytes()[:500])
    corrupted.write_bytes(corrupted.read_bytes().replace(b"\x01\x00\x00\x00", b"\x02\x00\x00\x00"))
    with np.load(foreign) as archive:
        arrays = {**archive, "engine": "another"}
    np.savez(foreign, **arrays)
    assert len(Reproduction(tmp_path, TINY_PLAN).results) == len(others)


def test_failed_output_loses_no_other_output(tmp_path, simulated_directory, capsys):
    shutil.copytree(simulated_directory, tmp_path, dirs_exist_ok=True)
    reproduction = Reproduction(tmp_path, TINY_PLAN)
    (tmp_path / "figure-2.png").mkdir()
    assert reproduction.publish_results() == 2
    output, errors = capsys.readouterr()
    assert "figure-2.png" in errors
    assert "not the paper's size" in output
    assert "not the paper's size" in (tmp_path / "report.md").read_text(encoding="utf-8")
    for name in FIGURE_NAMES[1:]:
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    settings = TINY_PLAN.list_constant_space_settings(100)
    means = [float(row["mean"]) for row in read_rows(tmp_path / "figure-2.csv")]
    assert means == [reproduction.results[setting].regret.mean for setting in settings]
    for entry in json.loads((tmp_path / "verdicts.json").read_bytes())["verdicts"]:
        topped_up, short = (entry["schedules"][schedule] for schedule in SCHEDULES)
        assert entry.items() >= topped_up.items()
        assert entry.keys() >= {"source", "needs", "verdict", "holds", "fails", "unclear"}
        assert f"{topped_up['verdict']:16}{short['verdict']:16}{entry['statement']}" in output


def test_directory_holds_one_plan(tmp_path):
    CheckpointStore(tmp_path, TINY_PLAN)
    assert json.loads((tmp_path / "plan.json").read_bytes()).keys() == RELEASED_MANIFEST.keys()
    with pytest.raises(InputError, match=r"seed=0 \(now 1\)"):
        CheckpointStore(tmp_path, replace(TINY_PLAN, seed=1))


@pytest.mark.parametrize(
    ("file_name", "message"),
    [
        ("report.md", "holds a finished reproduction with engine=0123456789abcdef"),
        ("checkpoints/0.part", "an unfinished reproduction that cannot be resumed"),
    ],
)
def test_directory_of_another_release_is_refused_and_unchanged(
    tmp_path, capsys, file_name, message
):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "plan.json").write_text(json.dumps(RELEASED_MANIFEST))
    (tmp_path / file_name).write_text("content")
    expected_files = read_files(tmp_path)
    assert main(["reproduce", "--out", str(tmp_path)]) == 2
    errors = capsys.readouterr().err
    assert message in errors
    assert "unchanged and stay readable" in errors
    assert read_files(tmp_path) == expected_files


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff"])
def test_damaged_manifest_is_refused(tmp_path, content):
    (tmp_path / "plan.json").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        CheckpointStore(tmp_path, TINY_PLAN)


@pytest.mark.parametrize(
    ("relative_path", "message"), [(".", "is not empty"), ("report.md/out", "Not a directory")]
)
def test_unusable_directory_is_refused_and_unchanged(tmp_path, capsys, relative_path, message):
    (tmp_path / "report.md").write_text("content")
    assert main(["reproduce", "--out", str(tmp_path / relative_path)]) == 2
    assert message in capsys.readouterr().err
    assert read_files(tmp_path) == {tmp_path / "report.md": b"content"}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_published_data_matches_the_engine(schedule):
    rows = read_rows(PUBLISHED_DIRECTORY / "figure-3.csv")
    key = schedule, "10000", "1.0"
    means = [row["mean"] for row in rows if (row["schedule"], row["horizon"], row["eta"]) == key]
    settings = Plan().list_memory_series(3, UCB, schedule, 10**4)
    expected = [simulate(setting, jobs=1).regret.mean for setting in settings]
    assert list(map(float, means)) == pytest.approx(expected)
