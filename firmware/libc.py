"""Builds picolibc, once, from the sources in its Python package."""

import re
import shutil
from importlib.metadata import version
from pathlib import Path

from ..toolchain.cache import cached
from ..toolchain.errors import ToolError
from ..toolchain.parallel import parallel_map
from ..toolchain.programs import ZIG, package_folder
from ..toolchain.progress import step
from .compiler import FLAGS, archive, clang

__all__ = ["libc"]

PACKAGE = "pythondata_software_picolibc"
CONFIGURATION = Path(__file__).parent / "picolibc.h"

# Where two folders have a file of one name, the earlier wins, as in picolibc's own build.
SOURCE_FOLDERS = (
    *("libc/machine/riscv", "libc/ctype", "libc/errno", "libc/locale", "libc/misc"),
    *("libc/picolib", "libc/search", "libc/signal", "libc/stdlib", "libc/string", "libc/time"),
    *("libc/tinystdio", "libm/machine/riscv", "libm/common", "libm/math", "libm/fenv"),
)
HEADER_FOLDERS = ("libc/include", "libc/machine/riscv", "libc/tinystdio")  # the later wins
FILES_PER_RUN = 64  # the compiler's start-up would otherwise take most of the time


def libc() -> Path:
    """A folder with `include/` and `libc.a`, which holds the maths library too."""
    key = (version(PACKAGE), ZIG.version, FLAGS, CONFIGURATION, Path(__file__))
    return cached("libc", key, _build)


def _build(folder: Path) -> None:
    package = package_folder(PACKAGE)
    if not package:
        raise ToolError("picolibc is missing: reinstall pdais")
    newlib, include, objects = package / "data" / "newlib", folder / "include", folder / "objects"

    for headers in (newlib / name for name in HEADER_FOLDERS):
        for header in headers.rglob("*.h"):
            copy = include / header.relative_to(headers)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(header, copy)
    shutil.copyfile(CONFIGURATION, include / "picolibc.h")

    by_stem = {path.stem: path for name in SOURCE_FOLDERS[::-1] for path in _listed(newlib / name)}
    sources = sorted(by_stem.values())

    def compile_from(first: int) -> None:
        flags = ("-c", "-w", "-D_LIBC", "-fno-builtin", "-isystem", include)
        flags += ("-include", "picolibc.h", "-I", newlib / "libm" / "common")
        clang(*flags, *sources[first : first + FILES_PER_RUN], cwd=objects)

    with step("Building the C library (once)"):
        objects.mkdir()
        parallel_map(compile_from, range(0, len(sources), FILES_PER_RUN))
        archive(folder / "libc.a", sorted(objects.iterdir()))
        shutil.rmtree(objects)


def _listed(folder: Path) -> list[Path]:
    """The sources that a folder's `CMakeLists.txt` names."""
    text = re.sub(r"#.*", "", (folder / "CMakeLists.txt").read_text(encoding="utf-8"))
    calls = re.findall(r"picolibc_sources(?:_flags)?\(([^)]*)\)", text)
    return [folder / name for call in calls for name in re.findall(r"[\w-]+\.[cS]\b", call)]
