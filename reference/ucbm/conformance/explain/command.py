"""Select a trace and a range of its pulls, and write the explanation or the picture."""

import re
from dataclasses import dataclass
from pathlib import Path

from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.recording import verify_trace
from ucbm.conformance.cases.traces import load_golden_trace, read_trace
from ucbm.conformance.explain.decisions import Replay, prepare_replay
from ucbm.conformance.explain.text import iterate_explanation
from ucbm.outputs import Outputs
from ucbm.text import escape_unprintable
lazy from ucbm.conformance.reports.timeline import render_timeline

DEFAULT_PULL_COUNT = 200
OTHER_IMAGE_SUFFIX = re.compile(r"\.(avif|bmp|emf|e?ps|gif|heic|ico|jpe?g|pdf|png|svgz|tiff?|webp)")


@dataclass(frozen=True, kw_only=True)
class ExplainOptions:
    """`case` is the name of a golden trace, or the path of a trace file. Steps count from 1."""

    case: str
    first_step: int | None = None
    last_step: int | None = None
    picture_path: Path | None = None

    def __post_init__(self) -> None:
        if (path := self.picture_path) and OTHER_IMAGE_SUFFIX.fullmatch(path.suffix.lower()):
            raise InputError(
                f"--picture writes SVG, not {path.suffix}: give {path.with_suffix('.svg')}"
            )


def explain_case(options: ExplainOptions) -> int:
    """Write the output that `options` select, and return the exit status."""
    path = Path(options.case)
    is_file = bool(path.suffix) or path.name != options.case or path.is_file()
    outputs = Outputs({"--picture": options.picture_path}, [path] if is_file else [])
    trace = verify_trace(read_trace(path)) if is_file else load_golden_trace(options.case)
    if options.picture_path:
        picture = render_timeline(trace, options.first_step or 1, options.last_step)
        outputs.write("--picture", lambda: picture)
    else:
        replay = prepare_replay(trace)
        for line in iterate_explanation(replay, *_select_steps(replay, options)):
            outputs.print(escape_unprintable(line))
    return outputs.finish(0)


def _select_steps(replay: Replay, options: ExplainOptions) -> tuple[int, int]:
    """By default, return the first pulls of a trace, or the last pulls before its failure."""
    end = replay.count_decisions()
    default_last_step = (
        end if replay.failure else (options.first_step or 1) + DEFAULT_PULL_COUNT - 1
    )
    last_step = min(options.last_step or default_last_step, end)
    first_step = options.first_step or max(1, last_step - DEFAULT_PULL_COUNT + 1)
    if first_step > last_step:
        raise InputError(f"--from {first_step} is past the last pull to show, which is {last_step}")
    return first_step, last_step
