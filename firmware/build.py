"""Compiles and links C and assembly sources into a program for the SoC."""

import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..isa.platform import MEMORY_BASE, Platform
from ..isa.table import Table
from ..toolchain.cache import cached
from ..toolchain.errors import InputError
from ..toolchain.programs import ZIG, ProgramFailed
from .compiler import archive, builtins, clang
from .intrinsics import intrinsics_header
from .libc import libc
from .program import Program, load_elf

__all__ = ["INCLUDE", "SOURCE_SUFFIXES", "CompilerWarning", "build_program"]

INCLUDE = Path(__file__).parent / "include"
RUNTIME = Path(__file__).parent / "runtime"
SOURCE_SUFFIXES = (".c", ".S", ".s")
STACK_SHARE = 4  # the harts' stacks together take a quarter of the data memory


class CompilerWarning(UserWarning):
    """What the compiler said of a source that it did compile."""


def build_program(
    sources: Sequence[Path],
    platform: Platform,
    table: Table | None = None,
    *,
    includes: Sequence[Path] = (),
    defines: Mapping[str, object] = {},
    flags: Sequence[str] = (),
) -> Program:
    """Sources may include `<pdais.h>`, the C library's headers, and `<name.h>` of the table.

    Start-up code is linked in only if no source defines `_start`.
    """
    if "HARTS" in defines:
        raise InputError("HARTS cannot be defined, as it is the SoC's number of harts: use --harts")
    libraries = (_runtime(), libc() / "libc.a", builtins())
    with tempfile.TemporaryDirectory(prefix="pdais-") as scratch:
        folder = Path(scratch)
        if table:
            (folder / f"{table.name}.h").write_text(intrinsics_header(table), encoding="utf-8")
        options = [*_system_includes(), "-idirafter", folder, *(f"-I{path}" for path in includes)]
        options += [
            f"-D{name}={value}" for name, value in {"HARTS": platform.harts, **defines}.items()
        ]
        # Absolute, so that no file name can pass for an option.
        objects = {folder / f"{n}-{s.stem}.o": s.absolute() for n, s in enumerate(sources)}

        def tidied(said: str) -> str:
            return said.replace(f"{folder}/", "").replace(f"{Path.cwd()}/", "").strip()

        try:
            for output, source in objects.items():
                # Only C gets a line table: asking for one makes some assembly files fail to build.
                lines = ["-gline-tables-only"] * (source.suffix == ".c")
                said = clang("-c", *lines, *options, *flags, source, "-o", output)
                if said:
                    warnings.warn(tidied(said), CompilerWarning, stacklevel=2)
            _link(folder / "program.elf", [*objects, *libraries], platform)
        except ProgramFailed as error:
            raise InputError(f"the program does not build:\n{tidied(error.output)}") from None
        return load_elf(folder / "program.elf", platform, name=sources[0].name)


def _link(output: Path, inputs: Sequence[Path], platform: Platform) -> None:
    layout = {
        "__code_base": MEMORY_BASE,
        "__data_base": platform.data_base,
        "__memory_end": MEMORY_BASE + platform.memory_bytes,
        "__stack_bytes": platform.data_bytes // STACK_SHARE // platform.harts & -64,
        "__harts": platform.harts,
    }
    symbols = (f"--defsym={name}={value:#x}" for name, value in layout.items())
    options = ("--gc-sections", "--relax-gp", "--nmagic", "-T", RUNTIME / "link.ld")
    ZIG.run("ld.lld", *symbols, *options, *inputs, "-o", output)


def _system_includes() -> list[str | Path]:
    return ["-isystem", INCLUDE, "-isystem", libc() / "include"]


def _runtime() -> Path:
    def build(folder: Path) -> None:
        clang("-c", *_system_includes(), *sorted(RUNTIME.glob("*.[cS]")), cwd=folder)
        archive(folder / "runtime.a", sorted(folder.glob("*.o")))

    return cached("runtime", (RUNTIME, INCLUDE, libc().name), build) / "runtime.a"
