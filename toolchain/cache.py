"""A build cache keyed by content, safe across interrupted and concurrent runs."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

__all__ = ["cache_root", "cached", "digest", "entry", "remembered"]


def cache_root() -> Path:
    return Path(os.environ.get("PDAIS_CACHE") or user_cache_path("pdais")).absolute()


def digest(*parts: object) -> str:
    """SHA-256 of the parts.

    A `Path` stands for what it holds, a file or a whole folder, and never for where it is.
    Lists, tuples and dictionaries are walked. Anything else stands for its `repr`, which must
    therefore be the same in every process.
    """
    sha = hashlib.sha256()
    for chunk in _chunks(parts):
        sha.update(len(chunk).to_bytes(8, "little"))
        sha.update(chunk)
    return sha.hexdigest()


def _chunks(part: object) -> Iterator[bytes]:
    match part:
        case bytes():
            yield part
        case Path() if part.is_dir():
            children = (child for child in part.iterdir() if not child.name.startswith("."))
            yield from _chunks({c.name: c for c in children if c.name != "__pycache__"})
        case Path():
            yield part.read_bytes()
        case dict():
            yield from _chunks(sorted(part.items()))
        case list() | tuple():
            yield b"[%d" % len(part)
            for item in part:
                yield from _chunks(item)
        case _:
            yield repr(part).encode()


def entry(kind: str, key: object) -> Path:
    """Where `cached` keeps this build, whether or not it exists yet."""
    return cache_root() / kind / digest(key)[:24]


def cached(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills, built only if no run has built it for this `key`.

    `build` works in a scratch folder that is renamed when it returns, so an entry is whole or
    absent, and must not record its own path. Runs that want the same entry wait for the first.
    """
    folder = entry(kind, key)
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            for abandoned in folder.parent.glob(f"{folder.name}.partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            scratch = Path(tempfile.mkdtemp(prefix=f"{folder.name}.partial-", dir=folder.parent))
            try:
                build(scratch)
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def remembered(kind: str, key: object, compute: Callable[[], object]) -> Any:
    """What `compute` returns, as JSON would give it back; computed only once for this `key`."""

    def build(folder: Path) -> None:
        (folder / "value.json").write_text(json.dumps(compute()), encoding="utf-8")

    return json.loads((cached(kind, key, build) / "value.json").read_bytes())
