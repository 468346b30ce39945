"""What the simulated device computes. It runs on the host, with numpy, and models no real GPU."""

from typing import Any

from .handles import Value

KERNELS = frozenset({"add", "argsort", "cumsum", "equal", "matmul", "multiply", "sort", "sum"})
"""Each is numpy's function of the same name, on the batch's inputs as arrays."""

LATENCY_TICKS = 10


def compute(kernel: str, inputs: tuple[Value, ...]) -> Value:
    """Raises `ValueError` for inputs that the kernel cannot take."""
    import numpy

    arity = 2 if isinstance(function := getattr(numpy, kernel), numpy.ufunc) else 1
    arrays = [numpy.array(each) for each in inputs]
    if len(arrays) != arity or any(array.dtype.kind not in "biuf" for array in arrays):
        raise ValueError(f"{kernel} takes {arity} arrays of numbers")
    return _frozen(function(*arrays).tolist())


def _frozen(nested: Any) -> Value:
    return tuple(map(_frozen, nested)) if isinstance(nested, list) else nested
