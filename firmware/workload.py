"""Workloads: programs that are written once, and built in several variants to be compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import product
from pathlib import Path

from ..isa.platform import Platform
from ..isa.table import Table
from ..toolchain.errors import InputError
from .build import build_program
from .program import Program

__all__ = ["Variant", "Workload"]


@dataclass(frozen=True)
class Variant:
    """One way to build a workload. It runs on the SoC with the unit only if it `uses_unit`."""

    name: str
    _: KW_ONLY
    uses_unit: bool = False
    sources: Sequence[Path] = ()
    defines: Mapping[str, object] = field(default_factory=dict)
    flags: Sequence[str] = ()
    """For the compiler, after the lab's own."""
    tuning: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Macros to sweep. Every combination is run, and the one with the fewest cycles counts."""

    def tunings(self) -> Iterator[dict[str, int]]:
        for values in product(*self.tuning.values()):
            yield dict(zip(self.tuning, values, strict=True))


@dataclass(frozen=True)
class Workload:
    """A program that marks its region, checks its own answer, and returns 0 if that is right.

    Its last line of output is the answer as a JSON object, which all variants must agree on.
    The member `messages`, if there is one, is the number of items of work in the region.
    """

    name: str
    sources: Sequence[Path]
    variants: Sequence[Variant]
    _: KW_ONLY
    harts: int = 1
    """The fewest that it runs on."""
    inputs: Mapping[str, int] = field(default_factory=dict)
    """Macros that every variant gets alike."""

    def check_fits(self, platform: Platform) -> None:
        if platform.harts < self.harts:
            raise InputError(
                f"{self.name} needs {self.harts} harts, and the SoC has {platform.harts}"
            )
        for source in (*self.sources, *(s for variant in self.variants for s in variant.sources)):
            if not source.is_file():
                raise InputError(f"{source}, a source of {self.name}, does not exist")

    def build(
        self, variant: Variant, tuning: Mapping[str, int], platform: Platform, table: Table
    ) -> Program:
        defines = {**self.inputs, **variant.defines, **tuning}
        sources = [*self.sources, *variant.sources]
        return build_program(sources, platform, table, defines=defines, flags=variant.flags)
