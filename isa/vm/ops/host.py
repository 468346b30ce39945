"""Loading a module, injecting a fault, and calling an operation by its name."""

from collections.abc import Mapping
from typing import Any

from ..declare import OPERATIONS, Level, Replay, operation
from ..module import Feature, ModuleHeader, Target, module_header, supported_features
from ..records.environment import Fault
from ..results import DONE, Applied, Code, Rejected, Result
from ..rights import Effect
from .authority import Authority


class Host(Authority):
    @operation(
        None,
        Effect.TraceAudit,
        level=Level.Environment,
        guards="VersionMismatch UnsupportedRequiredOperation DigestMismatch",
        replay=Replay.Idempotent,
    )
    def module_load(self, header: ModuleHeader) -> Result[frozenset[str]]:
        """Turns on the required features, and the optional ones that exist. Returns them all."""
        ours, supported = module_header(), supported_features()
        if header.pdais_major != ours.pdais_major or header.pdais_minor > ours.pdais_minor:
            return Rejected(Code.VersionMismatch)
        if unknown := header.required_features - supported:
            return Rejected(Code.UnsupportedRequiredOperation, ", ".join(sorted(unknown)))
        if header.lowering_target != Target.Virtual:
            return Rejected(Code.UnsupportedRequiredOperation, f"target {header.lowering_target}")
        for member in "schema_registry_digest", "effect_policy_digest":
            if getattr(header, member) != getattr(ours, member):
                return Rejected(Code.DigestMismatch, member)
        self.state.features |= header.required_features | (header.optional_features & supported)
        return Applied(self.state.features)

    @operation(
        None,
        Effect.TraceAudit,
        level=Level.Environment,
        guards="OutOfRange",
        replay=Replay.Idempotent,
    )
    def fault_inject(self, fault: Fault, amount: int = 1) -> Result[None]:
        """Arms a fault, which strikes the next operation that it concerns."""
        if amount < 1:
            return Rejected(Code.OutOfRange)
        self.state.faults[Fault(fault)] = amount
        return DONE

    @operation(
        None,
        *Effect,
        level=Level.Alias,
        guards="UnsupportedRequiredOperation WrongType",
        cost="that of the operation",
        replay=Replay.NonReplayable,
    )
    def invoke(self, name: str, operands: Mapping[str, Any]) -> Result[Any]:
        """The operation of this name. One that is unknown is refused, never skipped."""
        if (declared := OPERATIONS.get(name)) is None:
            return Rejected(Code.UnsupportedRequiredOperation, name)
        try:
            declared.signature.bind(**operands)
        except TypeError as error:
            return Rejected(Code.WrongType, str(error))
        return getattr(self, name.lower())(**operands)

    def _declared(self, feature: Feature) -> Rejected | None:
        if feature not in self.state.features:
            return Rejected(Code.UnsupportedRequiredOperation, f"declare {feature} in the header")
        return None

    def _strikes(self, fault: Fault) -> int:
        """The fault's amount, once; 0 if it is not armed."""
        return self.state.faults.pop(fault, 0)
