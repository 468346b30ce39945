"""What an extension is made of, and how one is loaded from a user's folder."""

import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from ..cost_model.plan import Plan
from ..firmware.workload import Workload
from ..isa.platform import Parameters, Platform
from ..isa.reference import Reference
from ..isa.table import Table
from ..sim.testbench.stimulus import Stimulus
from ..toolchain.errors import InputError, blame

if TYPE_CHECKING:
    from ..cost_model.evidence import Check
    from ..rtl.port import Unit
    from ..sim.formal import Proof

__all__ = ["Extension", "load_extension"]


@dataclass(frozen=True, kw_only=True)
class Extension:
    """`reference` and `unit` are each called with the parameters and the number of harts."""

    table: Table
    reference: Callable[[Any, int], Reference]
    unit: Callable[[Any, int], "Unit"]
    workloads: Sequence[Workload] = ()
    plan: Plan = field(default_factory=Plan)

    parameters: type[Parameters] = Parameters
    """The model of the configuration's table that has the extension's name."""
    defaults: Callable[[Platform], Mapping[str, Any]] = lambda _: {}
    """Defaults for those parameters that follow the SoC's."""
    stimulus: Callable[[Table, Any, Random], Stimulus] = Stimulus
    includes: Sequence[Path] = ()
    """Folders of headers that any program may include."""
    proofs: Callable[[Any, int], list["Proof"]] | None = None
    """Proves properties of the unit, for the parameters and the number of harts."""
    test_plan: Path | None = None
    """A TOML file of claims and their evidence, for the gate's `architecture`."""
    safety: Callable[[], list["Check"]] | None = None
    """Checks the reference semantics themselves, for the gate's `v0-safety`."""


def load_extension(path: Path) -> tuple[Extension, Path]:
    """The `extension` that a Python file or a folder's `extension.py` defines, and that file."""
    file = (path / "extension.py" if path.is_dir() else path).absolute()
    if not file.is_file():
        raise InputError(f"there is no extension at {path}: {file} does not exist")
    sys.path.insert(0, str(file.parent))  # so that it can import its neighbours
    try:
        found = runpy.run_path(str(file), run_name="pdais_extension").get("extension")
    except Exception as error:
        raise InputError(f"cannot load the extension: {blame(error)}") from error
    if not isinstance(found, Extension):
        raise InputError(f"{file} must define `extension = Extension(...)`")
    return found, file
