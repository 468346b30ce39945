"""The subject of a job: an extension, in one configuration."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from ..cost_model.plan import EFFORTS, Plan
from ..isa.platform import Parameters, Platform
from ..isa.reference import Reference
from ..rtl.verilog import Hardware, unit_fingerprint
from ..toolchain.errors import InputError, blame
from ..toolchain.files import checked, read_toml, suggestion
from .extension import Extension, load_extension
from .xpdais import XPDAIS

__all__ = ["Subject", "load"]

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Subject:
    extension: Extension
    platform: Platform
    parameters: Parameters
    plan: Plan
    effort: str = "standard"
    file: Path | None = None
    """Where a user's extension was loaded from."""

    @property
    def name(self) -> str:
        return self.extension.table.name

    @property
    def is_built_in(self) -> bool:
        """Then the package's own sources are all that it depends on."""
        return self.extension is XPDAIS

    def reference(self) -> Reference:
        try:
            return self.extension.reference(self.parameters, self.platform.harts)
        except Exception as error:
            raise InputError(f"cannot make the reference model: {blame(error)}") from error

    @cached_property
    def hardware(self) -> Hardware:
        def unit(harts: int) -> Any:
            return self.extension.unit(self.parameters, harts)

        if self.is_built_in:
            return Hardware(XPDAIS.table, unit, self.parameters)
        try:
            return Hardware(self.extension.table, unit, unit_fingerprint(unit(self.platform.harts)))
        except Exception as error:
            warnings.filterwarnings("ignore", ".*created but never used")  # Amaranth's, at exit
            raise InputError(f"cannot elaborate the unit: {blame(error)}") from error


def load(
    ext: Extension | AnyPath | None = None,
    config: AnyPath | Mapping[str, Any] | None = None,
    *,
    harts: int | None = None,
    effort: str = "standard",
    soc_defaults: Mapping[str, int] = {},
) -> Subject:
    """Xpdais in the reference configuration, unless told otherwise.

    `config` is a TOML file, or its tables: `soc`, `plan`, and one named after the extension.
    """
    if ext is None or isinstance(ext, Extension):
        extension, file = ext or XPDAIS, None
    else:
        extension, file = load_extension(Path(ext))
    if config is None or isinstance(config, Mapping):
        tables, source = config or {}, "the configuration"
    else:
        tables, source = read_toml(Path(config)), config
    if effort not in EFFORTS:
        raise InputError(f"unknown effort {effort}; {suggestion(effort, list(EFFORTS))}")

    models = {"soc": Platform, extension.table.name: extension.parameters, "plan": Plan}
    for name, values in tables.items():
        if homes := [table for table, model in models.items() if name in model.model_fields]:
            raise InputError(f"{source}: {name} belongs under [{homes[0]}]")
        if name not in models:
            raise InputError(f"{source}: unknown table [{name}]; {suggestion(name, list(models))}")
        if not isinstance(values, Mapping):
            raise InputError(f"{source}: {name} must be a table, written [{name}]")

    def table(name: str, defaults: Mapping[str, Any]) -> Any:
        return checked(
            models[name], {**defaults, **tables.get(name, {})}, source=source, table=name
        )

    platform = table("soc", soc_defaults)
    if harts is not None:
        platform = checked(Platform, platform.model_dump() | {"harts": harts}, source="--harts")
    parameters = table(extension.table.name, extension.defaults(platform))
    plan = table("plan", extension.plan.model_dump() | EFFORTS[effort])
    return Subject(extension, platform, parameters, plan, effort, file)
