"""The module header, the full message envelope, and the digests that bind a module to this VM."""

from enum import auto
from importlib.util import find_spec
from typing import Any

from msgspec import json

from .declare import OPERATIONS
from .handles import Label, Message, Mode, Name, Record
from .rights import Named
from .trace.event import TraceEvent
from .values import digest

MAJOR, MINOR = 0, 1


class Feature(Named):
    Coding = auto()
    Device = auto()
    Compensation = auto()


class Target(Named):
    Virtual = auto()
    HostCPU = auto()
    HostGPU = auto()
    Hybrid = auto()


class ModuleHeader(Record, frozen=True, forbid_unknown_fields=True):
    """What a module needs of the machine. A feature is an extension's name or an operation's."""

    pdais_major: int
    pdais_minor: int
    required_features: frozenset[str]
    optional_features: frozenset[str]
    schema_registry_digest: str
    effect_policy_digest: str
    lowering_target: Target


class Envelope(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that a receiver may know about a message."""

    protocol_version: str
    message_id: str
    result_id: str
    candidate_id: str
    root_event_id: str
    lineage_id: str
    event_epoch: int
    source_flow_id: Name
    source_generation: int
    target_flow_id: Name
    topology_generation: int
    source_state_version: int
    source_fencing_token: str
    authority_scope: Name | None
    phase_evidence_ref: str | None
    causal_parents: tuple[str, ...]
    payload_schema_id: str
    payload_digest: str
    payload_ref: str
    redundancy_mode: Mode
    send_credit_id: str
    delivery_attempt_id: str
    hop_count: int
    max_hops: int
    expiry_policy: int | None
    trace_id: str
    extension_fields: tuple[tuple[str, str], ...]


_SCHEMAS = {"module-header": ModuleHeader, "message-envelope": Envelope, "trace-event": TraceEvent}


def expand(message: Message, *, max_hops: int, trace_id: str) -> Envelope:
    """A message that was not labelled is a result, a candidate and a lineage of its own."""
    permit, label = message.permit, message.label or Label()
    credit_id = "c{}.{}".format(*permit.credit)
    return Envelope(
        protocol_version=f"{MAJOR}.{MINOR}",
        message_id=permit.message_id,
        result_id=label.result_id or permit.message_id,
        candidate_id=label.candidate_id or permit.message_id,
        root_event_id=f"e{message.epoch}",
        lineage_id=label.lineage_id or permit.message_id,
        event_epoch=message.epoch,
        source_flow_id=message.source,
        source_generation=permit.lease.generation,
        target_flow_id=message.target,
        topology_generation=permit.edge.generation,
        source_state_version=message.source_state_version,
        source_fencing_token=f"{message.source}#{permit.lease.generation}",
        authority_scope=message.authority_scope,
        phase_evidence_ref=label.phase_evidence_ref,
        causal_parents=label.causal_parents,
        payload_schema_id=type(message.payload).__name__,
        payload_digest=digest(message.payload),
        payload_ref=f"{permit.size_bytes} bytes by reference" if permit.size_bytes else "inline",
        redundancy_mode=label.redundancy_mode,
        send_credit_id=credit_id,
        delivery_attempt_id=f"{credit_id}/{message.attempt}",
        hop_count=message.hop_count,
        max_hops=max_hops,
        expiry_policy=permit.expires_at,
        trace_id=trace_id,
        extension_fields=label.extension_fields,
    )


def module_header(*required: str, optional: tuple[str, ...] = ()) -> ModuleHeader:
    """The header of a module that is built against this VM."""
    layouts = {name: kind.__struct_fields__ for name, kind in _SCHEMAS.items()}
    policy = {name: (declared.right, declared.effects) for name, declared in OPERATIONS.items()}
    return ModuleHeader(
        MAJOR,
        MINOR,
        frozenset(map(str, required)),
        frozenset(map(str, optional)),
        digest(layouts),
        digest(policy),
        Target.Virtual,
    )


def supported_features() -> frozenset[str]:
    missing = set() if find_spec("pyeclib") else {Feature.Coding}
    return frozenset(map(str, {*Feature, *OPERATIONS} - missing))


def schemas() -> dict[str, dict[str, Any]]:
    """JSON Schemas, generated from the types."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {name: dialect | json.schema(kind) for name, kind in _SCHEMAS.items()}
