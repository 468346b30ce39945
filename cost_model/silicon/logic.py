"""Liberty's Boolean expressions: parsed once, evaluated on bit vectors or on probabilities."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import and_, or_, xor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Function", "parse_function"]

Tree: TypeAlias = "str | tuple[Tree, ...]"
"""A pin's name, or an operator followed by its operands."""

OPERATORS = {"|": or_, "&": and_, "^": xor}  # loosest first: in Liberty, XOR binds before AND
SPELLINGS = str.maketrans("+*", "|&")
CONSTANTS = {"0": np.uint64(0), "1": ~np.uint64(0)}
MAX_INPUTS = 16


@dataclass(frozen=True)
class Function:
    tree: Tree
    inputs: tuple[str, ...]

    def __call__(self, bits: Mapping[str, Any]) -> Any:
        """The function of every bit of the inputs' 64-bit words."""
        return _evaluate(self.tree, bits)

    def __str__(self) -> str:
        return _spell(self.tree)

    @cached_property
    def truth(self) -> NDArray[np.bool_]:
        """The truth table, with an axis for each input."""
        shape = (2,) * len(self.inputs)
        levels = dict(zip(self.inputs, np.indices(shape, np.uint64), strict=True))
        return np.broadcast_to((self(levels) & np.uint64(1)) == 1, shape)

    def probability(self, duty: Mapping[str, Any]) -> Any:
        """How often it is true, if each input is high for its `duty`, independently."""
        return self._chance(self.truth, duty)

    def sensitivity(self, pin: str, duty: Mapping[str, Any]) -> Any:
        """How often a change of `pin` changes the result."""
        flipped = np.flip(self.truth, self.inputs.index(pin))
        return self._chance(self.truth ^ flipped, duty)

    def sense(self, pin: str) -> str:
        """Liberty's `timing_sense` of the path from `pin`."""
        change = np.diff(self.truth.astype(int), axis=self.inputs.index(pin))
        if change.min() >= 0:
            return "positive_unate"
        return "negative_unate" if change.max() <= 0 else "non_unate"

    def _chance(self, truth: NDArray[np.bool_], duty: Mapping[str, Any]) -> Any:
        chance = truth.astype(float)[..., None]
        for pin in self.inputs:
            chance = chance[0] + (chance[1] - chance[0]) * duty.get(pin, 0.5)
        return chance


@cache
def parse_function(text: str) -> Function:
    """Raises `ValueError` unless the text is a whole expression."""
    tokens: list[str] = re.findall(r"[\w.\[\]]+|[^\s\\]", text.translate(SPELLINGS))
    inputs = sorted({token for token in tokens if _is_name(token)} - CONSTANTS.keys())
    tokens = ["", *reversed(tokens)]

    def chain(operators: str) -> Tree:
        if not operators:
            return operand()
        operator, terms = operators[0], [chain(operators[1:])]
        while tokens[-1] == operator or (operator == "&" and _opens_operand(tokens[-1])):
            if tokens[-1] == operator:  # otherwise a mere space stands for AND
                tokens.pop()
            terms.append(chain(operators[1:]))
        return (operator, *terms) if len(terms) > 1 else terms[0]

    def operand() -> Tree:
        tree = token = tokens.pop()
        if token == "!":
            return "!", operand()
        if token == "(":
            tree = chain("".join(OPERATORS))
        if not _opens_operand(token) or (token == "(" and tokens.pop() != ")"):
            raise ValueError(f'"{text}" is not a Boolean expression')
        while tokens[-1] == "'":
            tokens.pop()
            tree = "!", tree
        return tree

    tree = chain("".join(OPERATORS))
    if tokens != [""] or len(inputs) > MAX_INPUTS:
        raise ValueError(f'"{text}" is not a Boolean expression of at most {MAX_INPUTS} pins')
    return Function(tree, tuple(inputs))


def _is_name(token: str) -> bool:
    return re.match(r"\w", token) is not None


def _opens_operand(token: str) -> bool:
    return token in ("!", "(") or _is_name(token)


def _evaluate(tree: Tree, bits: Mapping[str, Any]) -> Any:
    if isinstance(tree, str):
        return CONSTANTS[tree] if tree in CONSTANTS else bits[tree]
    terms = (_evaluate(term, bits) for term in tree[1:])
    return ~next(terms) if tree[0] == "!" else reduce(OPERATORS[str(tree[0])], terms)


def _spell(tree: Tree, *, inner: bool = False) -> str:
    if isinstance(tree, str):
        return tree
    terms = [_spell(term, inner=True) for term in tree[1:]]
    if tree[0] == "!":
        return f"!{terms[0]}"
    text = str(tree[0]).join(terms)
    return f"({text})" if inner else text
