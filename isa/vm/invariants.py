"""The names of the ten invariants of the paper's section 22.4, as this project reads them."""

from enum import Enum


class Invariant(Enum):
    NoCreditDuplication = "each credit of an epoch is drawn once, and spent or burned once"
    NoAuthorityEscalation = "a step uses, or hands on, only rights that were issued to its caller"
    NoStaleGenerationWrite = "no step is applied under a superseded lease, edge or authority"
    NoR1AsIndependentWitness = "witnesses are registered candidates of independent origins"
    NoUnvalidatedPublish = "what is published was validated and decided on reads that still held"
    NoExternalEffectBeforeCommit = "an effect is enqueued or attempted only for a published commit"
    NoFalseEpochQuiescence = "an epoch closes only when sealed, with no permit or message left"
    QueryUnknownBeforeUnsafeRetry = "an unknown outcome is queried before any unsafe retry"
    PreservedDependencyAfterSpecInvalidation = "nothing that rests on a withdrawn branch commits"
    NoUseAfterGPUBufferRelease = (
        "a buffer is read only after its batch completes, and until release"
    )
