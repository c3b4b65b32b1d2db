"""Simulate the settings that have no checkpoint, and publish the figures and the verdicts."""

from functools import partial
from pathlib import Path

from ucbm.experiments.export import encode_csv
from ucbm.experiments.paper.figures import PaperFigure, list_figures
from ucbm.experiments.paper.plan import SCHEDULES, Plan
from ucbm.experiments.paper.report import encode_report, encode_verdicts, format_summary
from ucbm.experiments.paper.statements import list_statements
from ucbm.experiments.paper.store import REPORT_NAME, CheckpointStore
from ucbm.experiments.plots import render_figure, use_default_style
from ucbm.experiments.results import Result
from ucbm.experiments.simulation import Progress, simulate_each
from ucbm.outputs import Outputs


class Reproduction:
    """The work of `plan` in `output_directory`. It resumes from the checkpoints that are there."""

    def __init__(self, output_directory: Path, plan: Plan) -> None:
        self.plan, self.settings = plan, plan.list_settings()
        self._store = CheckpointStore(output_directory, plan)
        self._report_path = output_directory / REPORT_NAME
        paths = {
            "the verdicts": output_directory / "verdicts.json",
            "the report": self._report_path,
        }
        for figure in list_figures():
            paths[f"the data of {figure.name}"] = output_directory / f"{figure.name}.csv"
            paths[f"the plot of {figure.name}"] = output_directory / f"{figure.name}.png"
        self._outputs = Outputs(paths)
        stored_results = filter(None, map(self._store.load_result, self.settings))
        self.results = {result.setting: result for result in stored_results}

    def simulate_missing(
        self,
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Simulate each setting that has no result, and save it when it finishes."""
        if missing := [setting for setting in self.settings if setting not in self.results]:
            simulate_each(missing, self._add_result, jobs=jobs, cluster=cluster, progress=progress)

    def publish_results(self) -> int:
        """Print the verdicts, and write every file. Return 0, or 2 if a file failed."""
        plan, outputs, figures = self.plan, self._outputs, list_figures()
        columns = [list_statements(plan, self.results, schedule) for schedule in SCHEDULES]
        statements = [dict(zip(SCHEDULES, row, strict=True)) for row in zip(*columns, strict=True)]
        outputs.print(format_summary(plan, statements))
        outputs.write("the verdicts", lambda: encode_verdicts(plan, statements))
        for figure in figures:
            outputs.write(f"the data of {figure.name}", partial(self._encode_data, figure))
            outputs.write(f"the plot of {figure.name}", partial(self._render_plot, figure))
        # The report is last, so its presence marks a finished reproduction.
        names = [figure.name for figure in figures]
        if outputs.write("the report", lambda: encode_report(plan, statements, names)):
            outputs.print(f"Figures and comparisons: {self._report_path}")
        return outputs.finish(0)

    def _add_result(self, result: Result) -> None:
        self._store.save_result(result)
        self.results[result.setting] = result

    def _encode_data(self, figure: PaperFigure) -> bytes:
        return encode_csv(figure.list_rows(self.plan, self.results))

    def _render_plot(self, figure: PaperFigure) -> bytes:
        with use_default_style():
            return render_figure(figure.draw_plot(self.plan, self.results), "png")
