"""The trace format (docs/traces.md), and the golden traces that ship with the package."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.reward_models import make_reward_sequence
from ucbm.conformance.cases.settings import MAX_INTEGER, Level, Settings

GOLDEN_DIRECTORY = Path(__file__).with_name("golden")
SCHEMA_PATH = Path(__file__).with_name("trace.schema.json")
VERSION = 1
MAX_FILE_BYTES = 256 * 2**20

type Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
type UnitInterval = Annotated[float, Meta(ge=0, le=1)]


class SubPhaseStart(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A sub-phase, which begins once `after` pulls have been made."""

    after: Count
    round: Count | None = None
    phase: Count
    subphase: Count
    budget: Count
    memory: tuple[Count, ...]


class Observed(Struct, frozen=True, kw_only=True):
    """A saved failure: the pulls of the implementation, before its wrong request."""

    level: Level
    tolerance: Annotated[float, Meta(gt=0)]
    pulls: list[int]
    message: str


class Trace(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One run of the reference. Pull i is of arm pulls[i], and returns rewards[i].

    Under Thompson, samples lists each request in order: Beta's two parameters, then the reply.
    """

    format: Literal["ucbm-trace"]
    version: Literal[1]
    name: str
    purpose: str
    settings: Settings
    subphases: list[SubPhaseStart]
    pulls: list[Count]
    rewards: list[UnitInterval]
    samples: list[tuple[Count, Count, UnitInterval]] = []
    observed: Observed | None = None

    def iterate_samples_by_pull(self) -> Iterator[list[tuple[int, int, float]]]:
        """Yield the samples requested before each pull: under Thompson, one for each slot."""
        sizes = {start.after: len(start.memory) for start in self.subphases}
        samples, size = iter(self.samples), 0
        for step in range(len(self.pulls)):
            size = sizes.get(step, size)
            yield [*islice(samples, size)]

    def as_case(self) -> Case:
        """Return a case with these rewards in order, whichever arms are pulled."""
        rewards = make_reward_sequence(self.rewards)
        return Case(self.name, self.purpose, self.settings, rewards, known_rewards=self.rewards)


class _Header(Struct):
    format: object = None
    version: object = None


def read_trace(path: Path) -> Trace:
    """Return the trace in a file. `verify_trace` checks that it is a run of the reference."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB")
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != "ucbm-trace":
            raise InputError('expected "format": "ucbm-trace"')
        if header.version != VERSION:
            raise InputError(f"expected version {VERSION}, got {header.version!r}")
        return msgspec.json.decode(text, type=Trace)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a readable trace: {error}") from None


def load_golden_traces(name_filter: Callable[[str], bool] = bool) -> list[Trace]:
    """Return the golden traces whose names pass `name_filter`, shortest first."""
    decoder = msgspec.json.Decoder(Trace)
    traces = [
        decoder.decode(path.read_bytes())
        for path in GOLDEN_DIRECTORY.glob("*.json")
        if name_filter(path.stem)
    ]
    return sorted(traces, key=lambda trace: (trace.settings.horizon, trace.name))


def load_golden_trace(name: str) -> Trace:
    """Return the golden trace `name`."""
    if name not in (path.stem for path in GOLDEN_DIRECTORY.iterdir()):
        raise InputError(f"no golden trace is named {name!r}: see `ucbm traces`")
    return read_trace(GOLDEN_DIRECTORY / f"{name}.json")


def encode_trace(trace: Trace) -> bytes:
    """Return `trace` as JSON: a line for each field, and integer rewards without their ".0"."""
    fields = msgspec.to_builtins(trace)
    fields["rewards"] = [int(x) if x.is_integer() else x for x in trace.rewards]
    lines = [b' "%b": %b' % (key.encode(), msgspec.json.encode(fields[key])) for key in fields]
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def encode_schema() -> bytes:
    """Return the JSON Schema of a trace, derived from the types above."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return msgspec.json.format(msgspec.json.encode(dialect | msgspec.json.schema(Trace))) + b"\n"
