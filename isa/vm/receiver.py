"""A simulated receiver of effects, which can refuse them or lose its replies."""

from dataclasses import dataclass, field

from .handles import Value
from .records.effects import Reply


@dataclass
class SimulatedReceiver:
    deduplicates: bool
    """If not, it keeps no keys: it acts on every attempt, and cannot answer a query."""
    refusals: int = 0
    """How many attempts it turns away, before any other."""
    lost_replies: int = 0
    """How many attempts it then acts on without being heard."""
    performed: list[tuple[str, Value]] = field(default_factory=list)

    def deliver(self, effect_key: str, payload: Value) -> Reply:
        if self.query(effect_key) is not Reply.Taken:
            if self.refusals:
                self.refusals -= 1
                return Reply.NotTaken
            self.performed.append((effect_key, payload))
        if self.lost_replies:
            self.lost_replies -= 1
            return Reply.Lost
        return Reply.Taken

    def query(self, effect_key: str) -> Reply:
        if not self.deduplicates:
            return Reply.Lost
        return Reply.Taken if effect_key in dict(self.performed) else Reply.NotTaken
