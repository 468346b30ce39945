"""Tells pyright that Amaranth's enumerations are Python's, with a `shape`."""

import enum

class Enum(enum.Enum):
    def __init_subclass__(cls, shape: object = ...) -> None: ...
