"""An immutable first-in-first-out sequence, whose operations take amortised time independent of
its length. A tuple has the same behaviour, but is copied by each operation."""

from collections.abc import Iterable, Iterator, Sequence


class PersistentFifo:
    """The slice [start, stop) of an append-only list, which successive values share."""

    __slots__ = ("_buffer", "_start", "_stop")

    def __init__(self, items: Iterable[int] = ()) -> None:
        self._buffer = [*items]
        self._start, self._stop = 0, len(self._buffer)

    def rotate(self, items: Sequence[int], count: int) -> tuple[list[int], PersistentFifo]:
        """With `joined = [*self, *items]`, return `joined[:count]` and `joined[count:]`."""
        buffer, start, stop = self._buffer, self._start, self._stop + len(items)
        if 2 * start < self._stop == len(buffer):
            buffer += items
        if 2 * start >= self._stop or buffer[self._stop : stop] != [*items]:
            # Half of the buffer is consumed, or another value has appended other items to it.
            buffer = [*buffer[start : self._stop], *items]
            start, stop = 0, len(buffer)
        split_index = min(start + count, stop)
        return buffer[start:split_index], PersistentFifo._wrap_slice(buffer, split_index, stop)

    @classmethod
    def _wrap_slice(cls, buffer: list[int], start: int, stop: int) -> PersistentFifo:
        self = cls.__new__(cls)
        self._buffer, self._start, self._stop = buffer, start, stop
        return self

    def __len__(self) -> int:
        return self._stop - self._start

    def __iter__(self) -> Iterator[int]:
        return iter(self._buffer[self._start : self._stop])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PersistentFifo) and [*self] == [*other]

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"PersistentFifo({[*self]})"
