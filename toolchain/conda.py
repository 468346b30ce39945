"""Installs the conda-forge programs into the user's cache, without root or conda."""

import asyncio
import os
import sys
from pathlib import Path

from .cache import cache_root, cached, entry
from .errors import ToolError
from .progress import step

__all__ = ["install", "prefix"]

PACKAGES = ("verilator=5.052", "yosys=0.69")  # Verilator brings its C++ compiler


def prefix() -> Path:
    return entry("tools", PACKAGES)


def install() -> None:
    cached("tools", PACKAGES, lambda scratch: asyncio.run(_install(scratch)))


async def _install(scratch: Path) -> None:
    import rattler  # slow to import, and needed once

    with step("Installing Verilator, Yosys and a C++ compiler from conda-forge (once)"):
        try:
            records = await rattler.solve(
                ["conda-forge"],
                PACKAGES,
                gateway=rattler.Gateway(cache_dir=cache_root() / "conda" / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(
                records,
                scratch,
                cache_dir=cache_root() / "conda" / "packages",
                alternative_target_prefix=prefix(),
                show_progress=sys.stderr.isatty(),
            )
        except Exception as error:  # rattler's exceptions share no narrower base
            raise ToolError(
                f"could not install {' and '.join(PACKAGES)} from conda-forge: {error}\n"
                "To use your own programs, set PDAIS_VERILATOR, PDAIS_YOSYS and PDAIS_CXX."
            ) from error

    # GCC's specs name the prefix, and split it at any space that is not escaped.
    home = os.fsencode(prefix())
    for specs in scratch.glob("lib/gcc/*/*/specs"):
        escaped = specs.read_bytes().replace(home, home.replace(b" ", b"\\ "))
        specs.unlink()  # it may be a hard link into the package cache
        specs.write_bytes(escaped)
