"""The Xpdais unit."""

from .unit import XpdaisUnit

__all__ = ["XpdaisUnit"]
