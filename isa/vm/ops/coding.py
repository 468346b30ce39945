"""R3: Reed-Solomon erasure coding. A shard that fails its digest counts as erased."""

from typing import Any

from ..declare import Level, Replay, operation
from ..handles import Lease
from ..module import Feature
from ..records.redundancy import Manifest, Shard
from ..results import Applied, Code, Failed, Rejected, Result
from ..rights import Effect, Right
from ..values import digest
from .host import Host

MAX_SHARDS = 32


class Coding(Host):
    @operation(
        Right.ReconcileLocal,
        Effect.ReconcileLocal,
        level=Level.Extension,
        guards="StaleLease UnsupportedRequiredOperation WrongType OutOfRange",
        cost="`total / needed` times the payload's bytes, and a header a shard",
        replay=Replay.Pure,
        trace="flow_id",
    )
    def coded_encode(
        self, lease: Lease, payload: bytes, needed: int, total: int
    ) -> Result[tuple[Manifest, tuple[Shard, ...]]]:
        """Splits a payload into at most 32 shards, of which any `needed` recover it."""
        if refusal := self._acting(lease, Right.ReconcileLocal) or self._declared(Feature.Coding):
            return refusal
        if not isinstance(payload, bytes):
            return Rejected(Code.WrongType)
        if not payload or not 0 < needed < total <= MAX_SHARDS:
            return Rejected(Code.OutOfRange)
        pieces = _codec(needed, total).encode(payload)
        manifest = Manifest(needed, digest(payload), tuple(map(digest, pieces)))
        return Applied((manifest, tuple(Shard(*numbered) for numbered in enumerate(pieces))))

    @operation(
        Right.ReconcileLocal,
        Effect.VerifyLocal,
        level=Level.Extension,
        guards="StaleLease UnsupportedRequiredOperation OutOfRange",
        failures="TooFewShards CorruptPayload",
        cost="a digest of every shard and of the payload",
        replay=Replay.Pure,
        trace="flow_id",
    )
    def coded_recover(
        self, lease: Lease, manifest: Manifest, shards: tuple[Shard, ...]
    ) -> Result[bytes]:
        """Returns the payload only if it matches the manifest; otherwise says what was wrong."""
        if refusal := self._acting(lease, Right.ReconcileLocal) or self._declared(Feature.Coding):
            return refusal
        expected = dict(enumerate(manifest.shard_digests))
        if not 0 < manifest.needed < len(expected) <= MAX_SHARDS:
            return Rejected(Code.OutOfRange)
        intact: dict[int, bytes] = {}
        flaws: list[str] = []
        for shard in shards:
            if digest(shard.data) != expected.get(shard.index):
                flaws.append(f"shard {shard.index} is corrupt")
            elif shard.index in intact:
                flaws.append(f"shard {shard.index} is repeated")
            else:
                intact[shard.index] = shard.data
        if len(intact) < manifest.needed:
            tally = f"{len(intact)} intact of {manifest.needed} needed"
            return Failed(Code.TooFewShards, "; ".join([tally, *flaws]))
        payload = _decoded(manifest, list(intact.values()))
        if payload is None or digest(payload) != manifest.payload_digest:
            return Failed(Code.CorruptPayload, "the manifest contradicts its own shards")
        return Applied(payload)


def _codec(needed: int, total: int) -> Any:
    from pyeclib.ec_iface import ECDriver

    return ECDriver(k=needed, m=total - needed, ec_type="liberasurecode_rs_vand")


def _decoded(manifest: Manifest, pieces: list[bytes]) -> bytes | None:
    from pyeclib.ec_iface import ECDriverError

    try:
        return _codec(manifest.needed, len(manifest.shard_digests)).decode(pieces)
    except ECDriverError:
        return None
