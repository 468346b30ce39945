"""The device family: submitted, complete, host-visible and released are four different things."""

from msgspec.structs import replace

from ..declare import Level, Replay, operation
from ..handles import Lease, Value
from ..kernels import KERNELS, LATENCY_TICKS, compute
from ..module import Feature
from ..records.device import BufferLease, DeviceEvent, HostVisible, Job, JobState
from ..records.environment import Fault
from ..results import DONE, Applied, Code, Failed, Pending, Rejected, Result, Wait
from ..rights import Effect, Right
from .host import Host


class Device(Host):
    @operation(
        Right.DeviceSubmit,
        Effect.GPUEnqueue,
        level=Level.Extension,
        guards="StaleLease UnsupportedRequiredOperation",
        cost="one buffer until it is released; the device's latency in ticks",
        replay=Replay.NonReplayable,
        trace="flow_id",
    )
    def gpu_batch(
        self, lease: Lease, kernel: str, inputs: tuple[Value, ...]
    ) -> Result[tuple[DeviceEvent, BufferLease]]:
        """Starts a kernel on the simulated device, and returns at once."""
        if refusal := self._acting(lease, Right.DeviceSubmit) or self._declared(Feature.Device):
            return refusal
        if kernel not in KERNELS:
            return Rejected(Code.UnsupportedRequiredOperation, f"kernel {kernel}")
        due = self.state.now + LATENCY_TICKS + self._strikes(Fault.DeviceSlow)
        hangs, doomed = self._strikes(Fault.DeviceHang), self._strikes(Fault.DeviceFail)
        job = len(self.state.jobs) + 1
        self.state.jobs[job] = Job(lease.flow, kernel, inputs, None if hangs else due, bool(doomed))
        return Applied((DeviceEvent(job), BufferLease(job)))

    @operation(
        Right.DeviceObserve,
        Effect.GPUWait,
        level=Level.Extension,
        guards="StaleLease UnsupportedRequiredOperation WrongType NotFound BufferReleased",
        waits="DeviceBusy",
        failures="DeviceFailed",
        replay=Replay.Idempotent,
        trace="flow_id",
    )
    def gpu_wait(self, lease: Lease, event: DeviceEvent) -> Result[None]:
        """Observes that the batch is complete. Its output is still on the device."""
        if refusal := self._may_use(lease, Right.DeviceObserve, event, DeviceEvent):
            return refusal
        job = self.state.jobs[event.job]
        if job.due is None or self.state.now < job.due:
            return Pending(Wait.DeviceBusy)
        if job.state is JobState.Running:
            job = self.state.jobs[event.job] = _finished(job)
        if job.state is JobState.Failed:
            return Failed(Code.DeviceFailed, f"{job.output}; release the buffer")
        return DONE

    @operation(
        Right.DeviceVisibility,
        Effect.GPUWait,
        level=Level.Extension,
        guards="StaleLease UnsupportedRequiredOperation WrongType NotFound BufferReleased "
        "DeviceNotComplete",
        cost="one copy of the output",
        replay=Replay.Idempotent,
        trace="flow_id",
    )
    def gpu_make_host_visible(self, lease: Lease, buffer: BufferLease) -> Result[HostVisible]:
        """Copies the output to the host, once GPU_WAIT has seen the batch complete."""
        if refusal := self._may_use(lease, Right.DeviceVisibility, buffer, BufferLease):
            return refusal
        job = self.state.jobs[buffer.job]
        return self._complete(job) or Applied(HostVisible(buffer.job, job.output))

    @operation(
        Right.DeviceSubmit,
        Effect.GPUEnqueue,
        level=Level.Extension,
        guards="StaleLease UnsupportedRequiredOperation WrongType NotFound BufferReleased",
        replay=Replay.NonReplayable,
        trace="flow_id",
    )
    def gpu_release(self, lease: Lease, buffer: BufferLease) -> Result[None]:
        """Frees the buffer, and abandons the batch if it is still running."""
        if refusal := self._may_use(lease, Right.DeviceSubmit, buffer, BufferLease):
            return refusal
        self._release(buffer.job)
        return DONE

    def _may_use(
        self, lease: Lease, right: Right, handle: DeviceEvent | BufferLease, kind: type
    ) -> Rejected | None:
        if refusal := self._acting(lease, right) or self._declared(Feature.Device):
            return refusal
        if type(handle) is not kind:
            return Rejected(Code.WrongType)
        job = self.state.jobs.get(handle.job)
        if job is None or job.owner != lease.flow:
            return Rejected(Code.NotFound)
        return self._unreleased(job)

    def _unreleased(self, job: Job) -> Rejected | None:
        return Rejected(Code.BufferReleased) if job.released else None

    def _complete(self, job: Job) -> Rejected | None:
        return None if job.state is JobState.Complete else Rejected(Code.DeviceNotComplete)

    def _release(self, job: int) -> None:
        self.state.jobs[job] = replace(self.state.jobs[job], released=True, inputs=(), output=None)


def _finished(job: Job) -> Job:
    if job.doomed:
        return replace(job, state=JobState.Failed, output="injected fault")
    try:
        return replace(job, state=JobState.Complete, output=compute(job.kernel, job.inputs))
    except ValueError:
        return replace(job, state=JobState.Failed, output=f"the inputs do not suit {job.kernel}")
