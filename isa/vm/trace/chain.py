"""The stored form of a trace: a header, then events that are numbered and linked by checksums.

The links find damage and careless edits. They are no signature: whoever can write the file can
also compute them again.
"""

from typing import TypeVar
from zlib import crc32

from msgspec import MsgspecError, Struct, json
from msgspec.structs import replace

from ..state import Limits
from .event import TraceEvent

FORMAT, VERSION = "pdais-trace", 1
MAX_EVENT_BYTES = 16 << 20

T = TypeVar("T")

_canonical = json.Encoder(order="deterministic").encode
_decode_event = json.Decoder(TraceEvent).decode


class TraceError(ValueError):
    """A trace or journal cannot be read or written at all."""


class TraceDamaged(TraceError):
    """It is a trace, but has been truncated, reordered or edited. The message names the place."""


class Header(Struct, frozen=True, forbid_unknown_fields=True):
    format: str
    version: int
    trace_id: str
    limits: Limits


class _Version(Struct):
    format: str
    version: int


def new_header(trace_id: str, limits: Limits) -> Header:
    return Header(FORMAT, VERSION, trace_id, limits)


def read_header(text: str | bytes, place: str) -> Header:
    try:
        found = json.decode(text, type=_Version)
    except (MsgspecError, RecursionError):
        found = None
    if found is None or found.format != FORMAT:
        raise TraceError(f"{place}: this is not the header of a PDAIS trace")
    if found.version != VERSION:
        raise TraceError(f"{place}: the format's version is {found.version}; this reads {VERSION}")
    return parse(text, Header, place)


def parse(text: str | bytes, kind: type[T], place: str) -> T:
    try:
        return json.decode(text, type=kind)
    except (MsgspecError, RecursionError) as error:
        raise TraceDamaged(f"{place}: {error}") from error


class Chain:
    """Links events as they are written, or follows the links as they are read."""

    def __init__(self, header: Header) -> None:
        self.events = 0
        self.link = crc32(_canonical(header))

    def extend(self, event: TraceEvent) -> bytes:
        link = crc32(_canonical(event), self.link)
        line = json.encode(replace(event, link=link))
        if len(line) > MAX_EVENT_BYTES:
            raise TraceError(f"event {event.event_id} is over the limit of 16 MiB")
        try:
            _decode_event(line)
        except MsgspecError as error:  # stored, it would make all that follows unreadable
            raise TraceError(f"{event.op_name} has an operand of a wrong type: {error}") from error
        self.events, self.link = self.events + 1, link
        return line

    def follow(self, line: str | bytes) -> TraceEvent:
        """The next event; a `TraceDamaged` lacks only its place."""
        try:
            linked = _decode_event(line)
        except (MsgspecError, RecursionError) as error:
            raise TraceDamaged(f"this is not a whole event: {error}") from error
        if linked.event_id != self.events + 1:
            raise TraceDamaged(
                f"event {linked.event_id} stands where event {self.events + 1} should: "
                "events are missing, repeated or out of order"
            )
        event = replace(linked, link=None)
        if linked.link != crc32(_canonical(event), self.link):
            suspect = "it has" if self.events else "it or the header has"
            raise TraceDamaged(f"event {event.event_id} fails its checksum: {suspect} been edited")
        self.events, self.link = event.event_id, linked.link or 0
        return event
