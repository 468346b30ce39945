"""The host core: RV32IMA with Zicsr, Zifencei, Zicntr and Zawrs, in four stages."""

from .execute import Status, Wait
from .pipeline import Core

__all__ = ["Core", "Status", "Wait"]
