"""Trace files in JSON Lines: a header, one event a line, and a last line that says it is whole."""

from collections.abc import Iterator
from itertools import count
from typing import BinaryIO, TextIO

from msgspec import Struct, json

from .chain import MAX_EVENT_BYTES, Chain, Header, TraceDamaged, TraceError, read_header
from .event import TraceEvent


class End(Struct, frozen=True, forbid_unknown_fields=True):
    events: int
    link: int
    state_digest: str | None = None


class TraceWriter:
    """A sink for `Machine(trace=...)`, or for any other producer of events."""

    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._file = file
        self._chain = Chain(header)
        file.write(json.encode(header) + b"\n")

    def __call__(self, event: TraceEvent) -> None:
        self._file.write(self._chain.extend(event) + b"\n")

    def finish(self, state_digest: str | None = None) -> None:
        end = End(self._chain.events, self._chain.link, state_digest)
        self._file.write(json.encode(end) + b"\n")


class TraceReader:
    """Yields a file's events as a stream. `place` names the line last read."""

    def __init__(self, file: TextIO, name: str) -> None:
        self._name = name
        self._line = 0
        self._lines = self._read(file)
        self.header = read_header(next(self._lines, ""), self.place)
        self.state_digest: str | None = None

    @property
    def place(self) -> str:
        return f"{self._name}, line {max(self._line, 1)}"

    def __iter__(self) -> Iterator[TraceEvent]:
        chain = Chain(self.header)
        for line in self._lines:
            try:
                event = chain.follow(line)
            except TraceDamaged as damage:
                self._end(line, chain, damage)
                return
            yield event
        raise TraceDamaged(f"{self.place}: the trace is cut short after event {chain.events}")

    def _end(self, line: str, chain: Chain, otherwise: TraceDamaged) -> None:
        try:
            end = json.decode(line, type=End)
        except (ValueError, RecursionError):
            raise TraceDamaged(f"{self.place}: {otherwise}") from None
        if (end.events, end.link) != (chain.events, chain.link):
            raise TraceDamaged(
                f"{self.place}: the last line, for {end.events} events, "
                f"does not match the {chain.events} before it"
            )
        self.state_digest = end.state_digest
        if next(self._lines, None):
            raise TraceDamaged(f"{self.place}: there is more after the trace's last line")

    def _read(self, file: TextIO) -> Iterator[str]:
        for number in count(1):
            if not (line := file.readline(MAX_EVENT_BYTES + 2)):
                return
            if line.isspace():
                continue
            self._line = number
            if len(line) > MAX_EVENT_BYTES + 1:
                raise TraceError(f"{self.place}: the line is over the limit of 16 MiB")
            yield line
