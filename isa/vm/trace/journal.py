"""A trace kept in SQLite, each event on disk before its step returns."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import json

from .chain import Chain, Header, TraceDamaged, TraceError, read_header
from .event import TraceEvent

_SQL = dict(
    block.split("\n", 1)
    for block in Path(__file__).with_suffix(".sql").read_text().split("-- name: ")[1:]
)


class Journal:
    """Read all of its events, and then append. `place` names the row last read."""

    state_digest = None

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path = path
        self._connection = connection
        self.place = str(path)
        with self._explained():
            head = connection.execute(_SQL["head"]).fetchone()
        text, self._events = head or (b"", 0)
        self.header = read_header(text, self.place)
        self._chain = Chain(self.header)

    def __iter__(self) -> Iterator[TraceEvent]:
        with self._explained():
            for row, line in self._connection.execute(_SQL["events"]):
                self.place = f"{self._path}, row {row}"
                try:
                    event = self._chain.follow(line)
                except TraceDamaged as damage:
                    raise TraceDamaged(f"{self.place}: {damage}") from None
                yield event
        if self._chain.events != self._events:
            raise TraceDamaged(
                f"{self.place}: the journal ends after {self._chain.events} "
                f"of its {self._events} events"
            )

    def append(self, event: TraceEvent) -> None:
        if event.event_id != self._events + 1:
            raise TraceError(
                f"{self._path}: an earlier step was not stored; open the journal again"
            )
        with self._explained():
            line = self._chain.extend(event).decode()
            self._connection.execute(_SQL["append"], (event.event_id, line))
        self._events += 1

    def own(self) -> None:
        with self._explained():
            self._connection.executescript(_SQL["own"])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_CORRUPT:
                    raise TraceDamaged(f"{self.place}: the file is cut short or corrupt") from error
                case sqlite3.SQLITE_BUSY:
                    raise TraceError(f"{self._path} is in use by a running machine") from error
                case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
                    raise TraceError(f"{self._path} is not a PDAIS journal: {error}") from error
                case _:
                    raise TraceError(f"{self._path}: {error}") from error


@contextmanager
def open_journal(path: Path, *, create: Header | None = None) -> Iterator[Journal]:
    """With `create`, the journal is begun if it does not exist, and is this process's to extend."""
    try:
        if create and not path.exists():
            _create(path, create)
        address = f"{path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, uri=True, isolation_level=None, timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise TraceError(f"cannot open {path}: {error}") from error
    with closing(connection):
        journal = Journal(path, connection)
        if create:
            journal.own()
        yield journal


def _create(path: Path, header: Header) -> None:
    """Whole or absent, so that a file without a header is damage and never a fresh start."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with closing(sqlite3.connect(partial, isolation_level=None)) as connection:
            connection.executescript(_SQL["create"])
            connection.execute(_SQL["begin"], (json.encode(header).decode(),))
        with suppress(FileExistsError):  # another process was first, and its journal stands
            path.hardlink_to(partial)
    finally:
        partial.unlink(missing_ok=True)
