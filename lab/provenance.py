"""What a measurement depends on: the sources and the tools, each with its digest or version."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from ..toolchain.cache import digest
from ..toolchain.programs import PROGRAMS
from .subject import Subject

__all__ = ["digests_of", "source_digests", "staleness", "tool_versions"]

ROOT = Path(__file__).parents[1]
MEASURING = ("isa", "rtl", "firmware", "sim", "cost_model/silicon", "cost_model/measure.py")
SUFFIXES = {
    ".py",
    ".c",
    ".h",
    ".S",
    ".s",
    ".cpp",
    ".v",
    ".sv",
    ".ld",
    ".ys",
    ".j2",
    ".toml",
    ".sql",
    ".abc",
}


def tool_versions() -> dict[str, str]:
    packages = ("pdais", "amaranth", "cocotb", "pythondata-software-picolibc")
    named = {
        p.name: p.version if p.name in p.version else f"{p.name} {p.version}" for p in PROGRAMS
    }
    return {name: f"{name} {version(name)}" for name in packages} | named


def digests_of(*parts: str) -> dict[str, str]:
    """Of the lab's own files in these places, by their paths below the package."""
    files = (file for part in parts for file in _sources(ROOT / part))
    return {file.relative_to(ROOT).as_posix(): digest(file) for file in files}


def source_digests(subject: Subject) -> dict[str, str]:
    digests = digests_of(*MEASURING, "lab/xpdais.py")
    if subject.file:
        home = subject.file.parent
        files = [subject.file, *(f for f in home.iterdir() if f.is_file() and f.suffix in SUFFIXES)]
        digests |= {f"extension/{file.name}": digest(file) for file in sorted(files)}
    if plan := subject.extension.test_plan:
        digests["the test plan"] = digest(plan)
    for workload in subject.extension.workloads:
        variants = (source for variant in workload.variants for source in variant.sources)
        digests[f"the sources of {workload.name}"] = digest([*workload.sources, *variants])
    return digests


def staleness(measured_on: dict[str, str], subject: Subject) -> str | None:
    now = source_digests(subject)
    changed = [name for name in {**measured_on, **now} if measured_on.get(name) != now.get(name)]
    if not changed:
        return None
    more = f" and {len(changed) - 3} more" if len(changed) > 3 else ""
    return f"the evidence is stale: {', '.join(changed[:3])}{more} changed since it was measured"


def _sources(path: Path) -> Iterator[Path]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return (file for file in files if file.suffix in SUFFIXES)
