"""The reference page and the JSON Schemas, generated from the declarations and the types."""

import json
import re
from inspect import formatannotation

from .declare import OPERATIONS, Operation
from .invariants import Invariant
from .machine import Machine
from .module import schemas
from .results import Code, Wait
from .templates import render

_FAMILIES = (
    "Flows Phases Coupling Epochs Diffusion Fused Redundancy Coding Speculation Commit Effects "
    "Device Authority Host Transport"
)


def reference_files() -> dict[str, str]:
    """Each file's name and text."""
    order = list[str](_FAMILIES.split())
    page = render(
        "reference.md.j2",
        operations=sorted(OPERATIONS.values(), key=lambda it: order.index(it.family)),
        signature=_signature,
        codes=Code,
        waits=Wait,
        invariants=Invariant,
    )
    texts = {
        f"{name}.schema.json": json.dumps(it, indent=2) + "\n" for name, it in schemas().items()
    }
    return {"operations.md": page, **texts}


def _signature(declared: Operation) -> str:
    operands = ", ".join(
        f"{it.name}: {formatannotation(it.annotation)}"
        + ("" if it.default is it.empty else f" = {it.default!r}")
        for it in declared.signature.parameters.values()
    )
    returned = formatannotation(declared.signature.return_annotation.__args__[0])
    text = f"{Machine.__name__}.{declared.method.__name__}({operands}) -> {returned}"
    text = re.sub(r"\b(?:pdais|collections)(?:\.[a-z_]+)+\.", "", text)
    return (
        text.replace("Hashable", "Value").replace("int | str", "Name").replace("NoneType", "None")
    )
