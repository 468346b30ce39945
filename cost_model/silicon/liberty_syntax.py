"""Turns a Liberty file, plain or gzipped, into a tree of groups and attributes."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...toolchain.cache import cached
from ...toolchain.errors import InputError
from ...toolchain.files import read_bytes
from ...toolchain.programs import ProgramFailed, run

__all__ = ["Group", "parse_liberty"]

MAX_BYTES = 256 << 20


class Group:
    """`kind (args) { ... }`, or an attribute with arguments, such as `values (...)`."""

    def __init__(self, node: dict[str, Any]) -> None:
        self.args: list[str] = [arg.strip('"') for arg in node.get("args", ())]
        self._children: list[dict[str, Any]] = node.get("children", [])
        self._values = {c["id"]: c["value"].strip('"') for c in self._children if "value" in c}

    @property
    def name(self) -> str:
        return self.args[0] if self.args else ""

    def get(self, attribute: str, default: str = "") -> str:
        return self._values.get(attribute, default)

    def number(self, attribute: str, default: float = 0.0) -> float:
        return float(self._values.get(attribute, default))

    def flag(self, attribute: str) -> bool:
        return self.get(attribute).lower() == "true"

    def groups(self, *kinds: str) -> Iterator["Group"]:
        return (Group(child) for child in self._children if child["id"] in kinds)

    def group(self, *kinds: str) -> "Group | None":
        return next(self.groups(*kinds), None)

    def numbers(self, attribute: str) -> list[float]:
        """All the numbers of an `index_1` or a `values`; none if it is absent."""
        found = self.group(attribute)
        text = " ".join(found.args) if found else ""
        return [float(word) for word in text.replace(",", " ").replace("\\", " ").split()]


def parse_liberty(path: Path) -> tuple[Group, Path]:
    """The file's `library` group, and a plain copy of the file in the cache."""
    text = _plain_text(path)

    def build(folder: Path) -> None:
        (folder / "library.lib").write_bytes(text)
        # A process of its own, because libparse exits or crashes on some malformed files.
        command = [sys.executable, "-m", "libparse", "library.lib"]
        try:
            tree = run("libparse", [*command], cwd=folder)
        except ProgramFailed as error:
            said = " ".join(error.output.split())
            reason = said if said.startswith("Syntax error") else "it holds no complete library"
            raise InputError(f"{path} is not a Liberty file: {reason}") from error
        if not tree.startswith('{"id": "library"'):
            raise InputError(f"{path} is not a Liberty file: it does not open with a library")
        (folder / "tree.json").write_text(tree, encoding="utf-8")

    folder = cached("liberty", text, build)
    return Group(json.loads((folder / "tree.json").read_bytes())), folder / "library.lib"


def _plain_text(path: Path) -> bytes:
    content = read_bytes(path, limit=MAX_BYTES)
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from error
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
    # Only comments go beyond ASCII, in whatever encoding.
    return content.translate(None, delete=bytes([ord("\r"), *range(128, 256)]))
