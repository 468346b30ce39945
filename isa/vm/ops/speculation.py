"""The speculation family: work may run ahead, as long as it keeps its lineage."""

from collections.abc import Iterable

from msgspec.structs import replace

from ..declare import Level, Replay, operation
from ..handles import Lease, Name, Value
from ..records.commit import Branch, BranchState, Read, Tentative
from ..records.device import DeviceEvent
from ..results import DONE, Applied, Code, Rejected, Result
from ..rights import Effect, Right
from .device import Device

BRANCH_GUARDS = "StaleLease NotFound BranchInvalidated BranchNotOpen"


class Speculation(Device):
    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        guards="StaleLease",
        cost="one branch",
        replay=Replay.NonReplayable,
        trace="flow_id branch_id domain",
    )
    def spec_begin(self, lease: Lease, domain: Name) -> Result[int]:
        """Opens a branch on a snapshot of what the domain has published. Any flow with the right
        may work in it."""
        if refusal := self._acting(lease, Right.SpeculateLocal, domain):
            return refusal
        return Applied(self._add(Branch(domain, self.state.published.get(domain, 0))))

    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        guards=f"{BRANCH_GUARDS} WrongDomain StaleSnapshot",
        cost="one entry in the branch's reads",
        replay=Replay.Idempotent,
        trace="flow_id branch_id",
    )
    def spec_read(
        self, lease: Lease, branch: int, item: str | Tentative, prefix: bool = False
    ) -> Result[Value]:
        """Returns a key's value in the snapshot, the pairs of all keys with a `prefix`, or a
        tentative value. The branch now depends on it, and on all that a tentative value did."""
        if refusal := self._working_in(lease, Right.SpeculateLocal, branch):
            return refusal
        if isinstance(item, Tentative):
            if refusal := self._known(item) or self._may_depend(branch, [item.branch]):
                return refusal
            self._depend(branch, [item.branch])
            return Applied(self._value_of(item))
        record = self.state.branches[branch]
        read = Read(item, prefix, record.snapshot)
        if refusal := self._unchanged(record.domain, [read]):
            return refusal
        self.state.branches[branch] = replace(record, reads=record.reads | {read})
        cells = self.state.cells
        if not prefix:
            return Applied(cells.get((record.domain, item)))
        keys = sorted(key for domain, key in cells if domain == record.domain and read.covers(key))
        return Applied(tuple((key, cells[record.domain, key]) for key in keys))

    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        guards=BRANCH_GUARDS,
        cost="one value, kept in the branch",
        replay=Replay.NonReplayable,
        trace="flow_id branch_id",
    )
    def spec_derive(self, lease: Lease, branch: int, value: Value) -> Result[Tentative]:
        """Keeps a value that the flow computed from the branch's reads, and names it."""
        if refusal := self._working_in(lease, Right.SpeculateLocal, branch):
            return refusal
        record = self.state.branches[branch]
        self.state.branches[branch] = replace(record, values=(*record.values, value))
        return Applied(Tentative(branch, len(record.values)))

    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        guards=BRANCH_GUARDS,
        cost="one branch",
        replay=Replay.NonReplayable,
        trace="flow_id branch_id",
    )
    def spec_fork(self, lease: Lease, branch: int) -> Result[int]:
        """Opens a child of the branch, on the same snapshot."""
        if refusal := self._working_in(lease, Right.SpeculateLocal, branch):
            return refusal
        parent = self.state.branches[branch]
        child = self._add(Branch(parent.domain, parent.snapshot))
        self._depend(child, [branch])
        return Applied(child)

    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        guards=BRANCH_GUARDS,
        cost="the work done in the closure",
        replay=Replay.NonReplayable,
        trace="flow_id branch_id",
    )
    def spec_invalidate(self, lease: Lease, branch: int) -> Result[frozenset[int]]:
        """Invalidates the branch and all that descend from it, frees their device buffers, and
        returns them. A branch that a commit depends on is not open to this."""
        return self._withdraw(lease, branch, BranchState.Invalidated)

    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        guards=BRANCH_GUARDS,
        cost="the work done in the closure",
        replay=Replay.NonReplayable,
        trace="flow_id branch_id",
    )
    def spec_abort(self, lease: Lease, branch: int) -> Result[frozenset[int]]:
        """Gives the branch up by choice; its descendants are invalidated all the same."""
        return self._withdraw(lease, branch, BranchState.Aborted)

    @operation(
        Right.SpeculateLocal,
        Effect.SpeculateLocal,
        level=Level.Extension,
        guards=f"{BRANCH_GUARDS} UnsupportedRequiredOperation WrongType BufferReleased",
        replay=Replay.Idempotent,
        trace="flow_id branch_id",
    )
    def spec_attach_gpu(self, lease: Lease, branch: int, event: DeviceEvent) -> Result[None]:
        """Ties a batch to the branch: nothing that rests on the branch is validated before the
        batch is complete, and withdrawing the branch frees the buffer."""
        if refusal := self._working_in(lease, Right.SpeculateLocal, branch) or self._may_use(
            lease, Right.DeviceObserve, event, DeviceEvent
        ):
            return refusal
        record = self.state.branches[branch]
        self.state.branches[branch] = replace(record, jobs=record.jobs | {event.job})
        return DONE

    def _working_in(self, lease: Lease, right: Right, branch: int) -> Rejected | None:
        record = self.state.branches.get(branch)
        if refusal := self._acting(lease, right, record.domain if record else None):
            return refusal
        return self._still_open(branch) if record else Rejected(Code.NotFound)

    def _still_open(self, branch: int) -> Rejected | None:
        match self.state.branches[branch].state:
            case BranchState.Invalidated:
                return Rejected(Code.BranchInvalidated)
            case BranchState.Committed | BranchState.Aborted:
                return Rejected(Code.BranchNotOpen)
            case _:
                return None

    def _standing(self, branch: int) -> Rejected | None:
        if self.state.branches[branch].state in (BranchState.Invalidated, BranchState.Aborted):
            return Rejected(Code.BranchInvalidated)
        return None

    def _known(self, tentative: Tentative) -> Rejected | None:
        record = self.state.branches.get(tentative.branch)
        if record is None or not 0 <= tentative.index < len(record.values):
            return Rejected(Code.NotFound)
        return self._standing(tentative.branch)

    def _may_depend(self, branch: int, sources: Iterable[int]) -> Rejected | None:
        branches = self.state.branches
        for source in sorted(sources):
            if refusal := self._standing(source):
                return refusal
            if branches[source].domain != branches[branch].domain:
                return Rejected(Code.WrongDomain)
            states = branches[branch].state, branches[source].state
            if states == (BranchState.Pinned, BranchState.Open):
                return Rejected(Code.BranchNotOpen, "it is pinned, and the source may yet fall")
        return None

    def _unchanged(self, domain: Name, reads: Iterable[Read]) -> Rejected | None:
        """Decided writes count, published or not, and so do keys that are new under a prefix."""
        written = self.state.written
        for read in reads:
            keys = [key for at, key in written if at == domain] if read.prefix else [read.key]
            if any(read.covers(k) and written.get((domain, k), 0) > read.version for k in keys):
                return Rejected(Code.StaleSnapshot)
        return None

    def _value_of(self, value: Value) -> Value:
        if isinstance(value, Tentative):
            return self.state.branches[value.branch].values[value.index]
        return value

    def _add(self, record: Branch) -> int:
        branch = len(self.state.branches) + 1
        self.state.branches[branch] = record
        return branch

    def _depend(self, branch: int, sources: Iterable[int]) -> None:
        branches = self.state.branches
        parents = frozenset(sources) - {branch}
        reads = branches[branch].reads.union(*(branches[parent].reads for parent in parents))
        parents |= branches[branch].parents
        branches[branch] = replace(branches[branch], parents=parents, reads=reads)

    def _ancestry(self, branch: int) -> set[int]:
        """The branch and all that it depends on."""
        found: set[int] = set()
        frontier = {branch}
        while frontier:
            found |= frontier
            frontier = {p for each in frontier for p in self.state.branches[each].parents} - found
        return found

    def _closure(self, branch: int) -> set[int]:
        """The branch and all open ones that depend on it."""
        branches = self.state.branches.items()
        opened = (each for each, record in branches if record.state is BranchState.Open)
        return {each for each in opened if branch in self._ancestry(each)}

    def _withdraw(self, lease: Lease, branch: int, fate: BranchState) -> Result[frozenset[int]]:
        branches = self.state.branches
        if refusal := self._working_in(lease, Right.SpeculateLocal, branch):
            return refusal
        if branches[branch].state is BranchState.Pinned:
            return Rejected(Code.BranchNotOpen)
        closure = self._closure(branch)
        for each in closure:
            state = fate if each == branch else BranchState.Invalidated
            branches[each] = replace(branches[each], state=state)
            for job in branches[each].jobs:
                self._release(job)
        return Applied(frozenset(closure))
