"""Draw which arms the reference holds in memory over time, as SVG."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from ucbm.algorithms.types import Arm, InputError
from ucbm.conformance.cases.traces import SubPhaseStart, Trace
from ucbm.text import escape_unprintable

WIDTH, LEFT_MARGIN, RIGHT_MARGIN, TOP_MARGIN, ROW_HEIGHT = 800, 70, 20, 62, 22
MAX_PULL_COUNT, MAX_ARM_COUNT = 5_000, 400
INCUMBENT_COLOR, CHALLENGER_COLOR, TEXT_COLOR = "#f4c27a", "#b9d7f0", "#222222"


class Span(NamedTuple):
    """The visible `steps` of a sub-phase, counted from 0."""

    subphase: SubPhaseStart
    steps: range


def render_timeline(trace: Trace, first_step: int, last_step: int | None) -> bytes:
    """Return a row for each arm, with a bar while it is in memory. Steps count from 1."""
    horizon = trace.settings.horizon
    steps = range(first_step - 1, min(last_step or first_step + MAX_PULL_COUNT - 1, horizon))
    if not 0 < len(steps) <= MAX_PULL_COUNT:
        raise InputError(
            f"a picture shows from 1 to {MAX_PULL_COUNT:,} pulls, and --from and --to select "
            f"{len(steps):,} of the trace's {horizon:,}"
        )
    stops = [subphase.after for subphase in trace.subphases[1:]] + [horizon]
    spans = [
        Span(subphase, visible_steps)
        for subphase, stop in zip(trace.subphases, stops, strict=True)
        if (visible_steps := range(max(subphase.after, steps.start), min(stop, steps.stop)))
    ]
    arms = sorted({arm for span in spans for arm in span.subphase.memory})
    if len(arms) > MAX_ARM_COUNT:
        raise InputError(
            f"a picture shows at most {MAX_ARM_COUNT} arms, and these pulls have {len(arms):,} in "
            "memory: select fewer with --from and --to"
        )
    timeline = Timeline(trace.name, steps, arms)
    for span in spans:
        timeline.draw_subphase(span)
    timeline.draw_pulls(trace.pulls)
    timeline.draw_legend()
    return timeline.encode_svg()


class Timeline:
    """An SVG document with `steps` on the horizontal axis, and a row for each of `arms`."""

    def __init__(self, title: str, steps: range, arms: Sequence[Arm]) -> None:
        self._steps = steps
        self._step_width = (WIDTH - LEFT_MARGIN - RIGHT_MARGIN) / len(steps)
        self._row_tops = {arm: TOP_MARGIN + row * ROW_HEIGHT for row, arm in enumerate(arms)}
        self._bottom = TOP_MARGIN + len(arms) * ROW_HEIGHT
        self._min_label_x = 0.0
        self._svg = ElementTree.Element(
            "svg",
            {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "12"},
            width=str(WIDTH),
            height=str(self._bottom + 50),
        )
        self._add_element("rect", width="100%", height="100%", fill="white")
        self._add_text(escape_unprintable(title), LEFT_MARGIN, 20)
        for arm, top in self._row_tops.items():
            self._add_text(f"arm {arm}", 10, top + 14)

    def draw_subphase(self, span: Span) -> None:
        """Draw a bar for each slot, and a boundary if `span` starts a phase."""
        subphase, steps = span
        x = self._compute_x(steps.start)
        width = max(0.5, self._compute_x(steps.stop) - x - 1)
        for slot_index, arm in enumerate(subphase.memory):
            color = CHALLENGER_COLOR if slot_index else INCUMBENT_COLOR
            y = self._row_tops[arm]
            self._add_element("rect", x=x, y=y, width=width, height=ROW_HEIGHT - 4, fill=color)
        if subphase.subphase != 0 or steps.start != subphase.after:
            return
        self._add_element(
            "path", d=f"M{x:.2f} {TOP_MARGIN - 8}V{self._bottom + 2}", stroke="#888888"
        )
        if x >= self._min_label_x:
            label = f"w={subphase.phase}"
            if subphase.round:
                label = f"r={subphase.round} {label}"
            self._add_text(label, x, TOP_MARGIN - 12)
            self._add_text(str(steps.start), x, self._bottom + 15)
            self._min_label_x = x + 8 * len(label) + 4

    def draw_pulls(self, pulls: Sequence[Arm]) -> None:
        """Draw a tick for each visible pull."""
        paths = defaultdict[Arm, str](str)
        for step in self._steps:
            x = self._compute_x(step) + self._step_width / 2
            paths[pulls[step]] += f"M{x:.2f} {self._row_tops[pulls[step]] + 5}v8"
        stroke_width = min(1.2, self._step_width * 0.7)
        for path in paths.values():
            self._add_element("path", d=path, stroke=TEXT_COLOR, stroke_width=stroke_width)

    def draw_legend(self) -> None:
        """Draw the key to the colors, and the label of the horizontal axis."""
        entries = [
            ("incumbent", INCUMBENT_COLOR, 14),
            ("challenger", CHALLENGER_COLOR, 14),
            ("one pull", TEXT_COLOR, 1),
        ]
        for index, (label, color, width) in enumerate(entries):
            x, y = LEFT_MARGIN + 110 * index, self._bottom + 28
            self._add_element("rect", x=x + 14 - width, y=y, width=width, height=11, fill=color)
            self._add_text(label, x + 20, y + 10)
        self._add_text(f"pulls made, up to {self._steps.stop:,} →", WIDTH - 180, self._bottom + 38)

    def encode_svg(self) -> bytes:
        """Return the document."""
        ElementTree.indent(self._svg)
        return ElementTree.tostring(self._svg, encoding="unicode").encode() + b"\n"

    def _compute_x(self, step: int) -> float:
        return LEFT_MARGIN + (step - self._steps.start) * self._step_width

    def _add_text(self, text: str, x: float, y: float) -> None:
        self._add_element("text", x=x, y=y, fill=TEXT_COLOR).text = text

    def _add_element(self, tag: str, **attributes: object) -> ElementTree.Element:
        values = {
            name.replace("_", "-"): f"{value:.2f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return ElementTree.SubElement(self._svg, tag, values)
