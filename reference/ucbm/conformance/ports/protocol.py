"""The lines of the port protocol (docs/protocol.md): parse and format each of them."""

import re
from functools import lru_cache
from math import isfinite
from typing import NamedTuple
lazy from decimal import Decimal

import msgspec

from ucbm.algorithms.types import Arm, InputError
from ucbm.conformance.cases.settings import Settings
from ucbm.text import quote_text

VERSION = "1"
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
LOCAL_NUMBER = re.compile(r"[+-]?\d+([,.'’]\d+)+([eE][+-]?\d+)?")


class Pull(NamedTuple):
    arm: Arm


class Beta(NamedTuple):
    a: float
    b: float


class Memory(NamedTuple):
    arms: tuple[Arm, ...]


class Skip(NamedTuple):
    reason: str


class Done(NamedTuple):
    pass


type Message = Pull | Beta | Memory | Skip | Done


class ProtocolError(Exception):
    """A port wrote a line that is not in the protocol."""


def parse_message(line: bytes) -> Message | None:
    """Return the message in a port's `line`, or None if it is a comment."""
    if line.startswith(b"pull ") and len(line) < 20 and line[5:].isdigit():
        return Pull(int(line[5:]))
    text = line.decode("utf-8-sig", "replace").strip()
    try:
        match text.split():
            case []:
                return None
            case [word, *_] if word.startswith("#"):
                return None
            case ["pull", arm]:
                return Pull(_parse_arm(arm))
            case ["beta", a, b]:
                return Beta(_parse_number(a), _parse_number(b))
            case ["memory", *arms] if arms:
                return Memory(tuple(map(_parse_arm, arms)))
            case ["skip", *reason]:
                return Skip(" ".join(reason)[:200] or "no reason was given")
            case ["done"]:
                return Done()
        raise ProtocolError(
            "expected 'pull ARM', 'beta A B', 'memory ARM …', 'skip REASON' or 'done'. "
            "Send other output to standard error, or begin it with #"
        )
    except ProtocolError as error:
        raise ProtocolError(f"got the line {quote_text(text)}: {error}") from None


def _parse_number(word: str) -> float:
    if NUMBER.fullmatch(word) and isfinite(number := float(word)):
        return number
    if LOCAL_NUMBER.fullmatch(word):
        raise ProtocolError(
            f"{quote_text(word)} is a number in a local format. Use the C locale (LC_ALL=C): "
            "a decimal point, and no thousands separator"
        )
    raise ProtocolError(f"{quote_text(word)} is not a finite number")


def _parse_arm(word: str) -> Arm:
    if not (number := _parse_number(word)).is_integer() or abs(number) >= 2**64 + 4096:
        raise ProtocolError(f"{quote_text(word)} is not an arm number")
    return int(number)


def format_decimal(number: float) -> str:
    """Return `number` with no exponent and no trailing ".0"."""
    text = repr(number).removesuffix(".0")
    return format(Decimal(text), "f") if "e" in text else text


@lru_cache(maxsize=16_384)
def format_reply(keyword: str, number: float) -> bytes:
    """Return a `reward` or a `sample` line."""
    return f"{keyword} {format_decimal(number)}\n".encode()


def format_settings(settings: Settings) -> str:
    """Return `settings` as the keys of a `start` line."""
    fields = msgspec.to_builtins(settings).items()
    return " ".join(f"{k}={format_decimal(v) if isinstance(v, float) else v}" for k, v in fields)


def format_start(settings: Settings) -> bytes:
    """Return the line that starts a case."""
    return f"start version={VERSION} {format_settings(settings)}\n".encode()


def parse_start(line: str) -> Settings:
    """Return the settings of a `start` line. Unknown keys are ignored."""
    fields = dict(word.partition("=")[::2] for word in line.split()[1:])
    if fields.get("version") != VERSION:
        raise InputError(f"only version {VERSION} of the protocol is implemented")
    try:
        return msgspec.convert(fields, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
