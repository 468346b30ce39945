"""The trace event: the members of the paper's section 19.6, and a few of our own."""

from typing import Any, Literal

from msgspec import Struct

OP_VERSION = "0.1"

Variant = Literal["Applied", "Pending", "Rejected", "Failed", "Unknown"]


class TraceEvent(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One step of the machine. Members that do not apply are left out."""

    trace_id: str
    event_id: int
    op_name: str
    op_version: str
    result_variant: Variant
    timestamp_monotonic: int
    flow_id: int | str | None = None
    flow_generation: int | None = None
    worker_id: int | str | None = None
    observed_logical_cpu: int | None = None
    event_epoch: int | None = None
    topology_generation: int | None = None
    authority_generation: int | None = None
    message_id: str | None = None
    credit_id: int | None = None
    branch_id: int | None = None
    candidate_id: str | None = None
    commit_key: str | None = None
    effect_key: str | None = None
    causal_parents: tuple[int, ...] = ()
    cost_cpu_ns: int | None = None
    cost_gpu_ns: int | None = None
    cost_bytes: int | None = None
    state_digest: str | None = None
    evidence_ref: str | None = None

    reason: str | None = None
    """The rejection or failure code, or what a pending step waits for."""
    target_flow_id: int | str | None = None
    domain: int | str | None = None
    """The commit domain."""
    via: str | None = None
    """The alias whose expansion this step is part of."""
    operands: dict[str, Any] = {}
    value: Any = None
    """What an applied step returned."""
    link: int | None = None
    """In a file: a checksum of this event and of all before it."""

    @property
    def outcome(self) -> str:
        """Such as `Applied` or `Rejected(StaleLease)`."""
        return f"{self.result_variant}({self.reason})" if self.reason else self.result_variant
