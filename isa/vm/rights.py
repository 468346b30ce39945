"""What an operation may do (its effects), and what its caller must hold (a right)."""

from enum import StrEnum, auto


class Named(StrEnum):
    """An enumeration whose values are its names, as traces spell them."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name


class Effect(Named):
    PhaseObserve = auto()
    PhasePropose = auto()
    CouplePropose = auto()
    CoupleAdmit = auto()
    SendReserve = auto()
    SendNonAuthoritative = auto()
    SendAcknowledge = auto()
    ReconcileLocal = auto()
    VerifyLocal = auto()
    WriteOwnedState = auto()
    SpeculateLocal = auto()
    GPUEnqueue = auto()
    GPUWait = auto()
    CommitPropose = auto()
    CommitValidate = auto()
    CommitArbitrate = auto()
    PublishCommitted = auto()
    EffectEnqueue = auto()
    EffectDeliver = auto()
    LeaseRebind = auto()
    TraceAudit = auto()
    EpochLifecycle = auto()


class Right(Named):
    FlowCreate = auto()
    FlowControl = auto()
    LeaseAuthority = auto()
    PhaseObserve = auto()
    PhasePropose = auto()
    CouplePropose = auto()
    CoupleAdmit = auto()
    EpochLifecycle = auto()
    SendReserve = auto()
    SendPermit = auto()
    ReconcileLocal = auto()
    SpeculateLocal = auto()
    CommitPropose = auto()
    CommitValidate = auto()
    CommitArbitrate = auto()
    PublishCommitted = auto()
    EffectEnqueue = auto()
    EffectDeliver = auto()
    DeviceSubmit = auto()
    DeviceObserve = auto()
    DeviceVisibility = auto()


FLOW_RIGHTS = frozenset(
    {
        Right.PhaseObserve,
        Right.PhasePropose,
        Right.CouplePropose,
        Right.SendReserve,
        Right.SendPermit,
        Right.ReconcileLocal,
        Right.SpeculateLocal,
        Right.CommitPropose,
        Right.DeviceSubmit,
        Right.DeviceObserve,
        Right.DeviceVisibility,
    }
)
"""The most that a lease can carry. Every other right needs a capability."""
