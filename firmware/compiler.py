"""The cross compiler: clang and lld as shipped in Zig, with one set of flags for everything."""

from collections.abc import Sequence
from pathlib import Path

from ..isa.platform import ISA
from ..toolchain.cache import cached
from ..toolchain.programs import ZIG

__all__ = ["FLAGS", "archive", "builtins", "clang"]

FLAGS = (
    *("--target=riscv32-unknown-elf", f"-march={ISA}", "-mabi=ilp32", "-mcmodel=medlow"),
    *("-O2", "-fomit-frame-pointer", "-fno-pic", "-ftls-model=local-exec"),
    *("-ffunction-sections", "-fdata-sections", "-msmall-data-limit=8"),
    # Copy up to 16 words inline. Calling memcpy for these makes Dhrystone 55% slower.
    *("-mllvm", "-max-store-memcpy=16", "-Wno-unused-command-line-argument"),
    *("-nostdinc", "-fno-color-diagnostics"),
)


def clang(*args: str | Path, cwd: Path | None = None) -> str:
    """Later flags override earlier ones, and `args` come after `FLAGS`."""
    return ZIG.run("clang", *FLAGS, *args, "-idirafter", _zig_library() / "include", cwd=cwd)


def archive(output: Path, objects: Sequence[Path]) -> None:
    ZIG.run("ar", "rcsD", output, *objects)


def builtins() -> Path:
    """The compiler's support library: soft float, 64-bit division and the like."""

    def build(folder: Path) -> None:
        ZIG.run(
            *("build-lib", _zig_library() / "compiler_rt.zig", "-OReleaseFast", "-fstrip"),
            *("-target", "riscv32-freestanding", "-mcpu", "generic_rv32+m+a"),
            *("-fno-compiler-rt", "-fno-builtin", "-ffunction-sections", "-fdata-sections"),
            f"-femit-bin={folder / 'builtins.a'}",
        )

    return cached("builtins", (ZIG.version, Path(__file__)), build) / "builtins.a"


def _zig_library() -> Path:
    return ZIG.path.resolve().parent / "lib"
