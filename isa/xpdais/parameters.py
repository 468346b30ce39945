"""The sizes of an Xpdais unit."""

from pydantic import Field

from ..platform import Parameters

__all__ = ["XpdaisParameters"]


class XpdaisParameters(Parameters):
    """The `[xpdais]` table. The defaults are the reference configuration."""

    flows: int = Field(default=5, ge=1, le=32)
    epochs: int = Field(default=2, ge=1, le=8)
    permits: int = Field(default=2, ge=1, le=8)
    """Reservations that each flow can hold at once."""
    depth: int = Field(default=4, ge=1, le=64)
    """Slots in each flow's mailbox."""
    credit_bits: int = Field(default=20, ge=2, le=28)
    hop_bits: int = Field(default=16, ge=1, le=16)
    handle_bits: int = Field(default=10, ge=1, le=16)
    """A permit slot can be used 2**handle_bits - 1 times between resets."""
