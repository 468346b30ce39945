"""The five results of a step, and the reasons that they carry."""

from enum import Enum, unique
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

T = TypeVar("T", covariant=True)


@unique
class Code(Enum):
    """Why a step was rejected, or failed. Each value says what it means."""

    ForgedCapability = "this machine did not issue the handle"
    StaleAuthority = "the authority's generation has been superseded"
    Unauthorized = "the caller lacks the right, or holds it for another scope"
    UnsupportedRequiredOperation = "the operation or feature is unknown, or was not declared"
    VersionMismatch = "the module was built for another version of PDAIS"
    DigestMismatch = "the module was built against other schemas or another effect policy"
    WrongType = "an operand is not of the type that the operation takes"
    OutOfRange = "a number is outside its limits"

    AlreadyOpen = "the name is in use"
    NoSuchFlow = "the flow is not open"
    StaleLease = "the lease has been fenced"
    BadSchema = "the payload does not fit its phase kind"
    StalePhase = "the evidence is not its flow's latest, or its lease or epoch has ended"

    AdmissionBudgetExceeded = "no more epochs may be opened"
    StaleEpochOrEdge = "the epoch is closed, or the edge is not the admitted one"
    EpochSealed = "the epoch takes no new root work"
    NotSealed = "it has not been sealed"
    NoCredit = "the epoch has no unspent credit"
    ShareExceeded = "the flow's share is too small"
    ByteBudgetExceeded = "the epoch has too few bytes left"
    DeadlineExceeded = "the deadline has passed"
    TtlExpired = "the message has no time to live"
    ControlBudgetExceeded = "nothing is left to pay for the acknowledgement or cancellation"
    EnvelopeMismatch = "the handle belongs to another flow, epoch, message or size"
    HopBudgetExceeded = "the hop stamp would reach the epoch's limit"
    CreditAlreadySpent = "the permit has been spent or burned"
    AttemptBudgetExceeded = "every allowed attempt has been made"
    EpochQuiescent = "the epoch has nothing left to deliver"
    NoSender = "no admitted edge leads to the flow"
    NotFound = "there is no such record"
    QueryFirst = "an earlier outcome is unknown, and must be queried"

    RoundSealed = "the round takes no more changes"
    ConflictingCandidate = "the candidate's id is known with another value or origin"
    Conflict = "the candidates disagree"
    NonCommutingDeltas = "the result of the merge would depend on its order"
    TooFewShards = "too few distinct shards are intact"
    CorruptPayload = "the decoded payload does not match its digest"

    BranchNotOpen = "the branch has been committed or aborted"
    BranchInvalidated = "the branch, or one that it depends on, has been invalidated"
    WrongDomain = "the value comes from a branch of another commit domain"
    EffectOutsideCommitDomain = "no published commit stands behind the effect"
    StaleSnapshot = "what was read has changed since"
    ConflictingProposal = "the key is taken by a proposal with another digest"
    NotValidated = "the proposal has not been validated"
    NotCommitted = "the operand is not a commit that the authority decided"
    ConflictingEffect = "the key is taken by another effect"
    NotDelivered = "the effect is not known to have been delivered"
    ReceiverUnavailable = "the receiver did not take the effect"

    DeviceNotComplete = "the device has not been seen to finish"
    BufferReleased = "the buffer has been released"
    DeviceFailed = "the batch failed, or was abandoned"


@unique
class Wait(Enum):
    """What a pending step waits for."""

    MailboxFull = "a free slot in the target's mailbox"
    MailboxEmpty = "a message"
    ObligationsOutstanding = "the epoch's last permit, message or control obligation"
    PhaseNotSignalled = "the phase signal"
    RequiredEvidenceOutstanding = "more candidates, or the selection of one"
    EarlierCommitUnpublished = "the publication of an earlier commit in the domain"
    DeviceBusy = "the device"


class Applied(Struct, Generic[T], frozen=True, gc=False):
    value: T


class Pending(Struct, frozen=True, gc=False):
    """Nothing changed and nothing is held, so to cancel is just not to try again."""

    wait: Wait
    may_sleep: bool = True
    """False if others may be waiting for the caller, who must then do something else first."""


class Rejected(Struct, frozen=True, gc=False):
    """A guard refused the step, and nothing changed."""

    code: Code
    evidence: str = ""


class Failed(Struct, frozen=True, gc=False):
    """The step was allowed, and is known not to have done its job. It may have cost something."""

    code: Code
    recovery: str = ""


class Unknown(Struct, frozen=True, gc=False):
    """The step may have taken effect. Only the operation `query`, on the same `key`, can tell."""

    query: str
    key: str


Result: TypeAlias = Applied[T] | Pending | Rejected | Failed | Unknown

DONE = Applied(None)


class NotApplied(ValueError):
    """A step that had to succeed did not."""


def applied(result: Result[T]) -> T:
    """The value of a step that must have been applied."""
    if isinstance(result, Applied):
        return result.value
    raise NotApplied(f"expected Applied, but the step was {describe(result)}")


def reason(result: Result[object]) -> str | None:
    match result:
        case Rejected(why) | Failed(why) | Pending(why):
            return why.name
        case _:
            return None


def describe(result: Result[object]) -> str:
    """Such as `Applied` or `Rejected(StaleLease)`."""
    why = reason(result)
    return f"{type(result).__name__}({why})" if why else type(result).__name__
