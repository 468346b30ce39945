"""A test plan: an extension's claims as an architecture, each with the evidence it rests on."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

__all__ = ["TOPICS", "Architecture", "Claim", "Demonstration", "TestPlan"]

Topic = Literal["memory order", "exceptions", "access control", "interrupts", "context switch"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Claim(_Model):
    topic: Topic
    text: str
    evidence: list[str] = Field(min_length=1)
    """Names of the plan's programs, and of the extension's proofs."""


class CheckProgram(_Model):
    """It checks itself, and exits with 0."""

    sources: list[str] = Field(min_length=1)
    config: dict[str, Any] = {}


class TestPlan(_Model):
    programs: dict[str, CheckProgram] = {}
    claims: list[Claim]


class Demonstration(_Model):
    """How one of the plan's programs fared on the RTL."""

    failure: str | None
    in_lockstep: bool
    differs: bool
    """It failed because the RTL and Spike parted."""


class Architecture(_Model):
    claims: list[Claim]
    programs: dict[str, Demonstration]
