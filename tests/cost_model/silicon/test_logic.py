"""Liberty expressions and tables mean what the format says."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdais.cost_model.silicon.logic import parse_function
from pdais.cost_model.silicon.table import Table

# Pairs of a Liberty expression and the same in Python.
EXPRESSIONS = st.recursive(
    st.sampled_from("ABC").map(lambda pin: (pin, pin)),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["!{}", "{}'"])).map(
            lambda pick: (f"({pick[1].format(pick[0][0])})", f"(1 - {pick[0][1]})")
        ),
        st.tuples(inner, inner, st.sampled_from(["&&", "*&", " &", "||", "+|", "^^"])).map(
            lambda p: (f"({p[0][0]}{p[2][0]}{p[1][0]})", f"({p[0][1]}{p[2][1]}{p[1][1]})")
        ),
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(EXPRESSIONS)
def test_an_expression_agrees_with_python_and_survives_being_written(expression):
    liberty, python = expression
    for function in (parse_function(liberty), parse_function(str(parse_function(liberty)))):
        for levels in product((0, 1), repeat=len(function.inputs)):
            assert function.truth[levels] == eval(
                python, dict(zip(function.inputs, levels, strict=True))
            )


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [("A+B C", "A|(B&C)"), ("A&B^C", "A&(B^C)"), ("!A B'", "(!A)&(!B)"), ("A&1|0", "A")],
)
def test_precedence_is_not_then_xor_then_and_then_or(bare, bracketed):
    assert (parse_function(bare).truth == parse_function(bracketed).truth).all()


@pytest.mark.parametrize("text", ["", "A &", "(A", "A)", "A ? B", "!", "()"])
def test_a_broken_expression_is_refused(text):
    with pytest.raises(ValueError, match="not a Boolean expression"):
        parse_function(text)


def test_chances_follow_from_the_duty_of_each_pin():
    mux = parse_function("A !S + B S")
    duty = {"A": 0.1, "B": 0.7, "S": 0.25}
    assert mux.probability(duty) == pytest.approx(0.75 * 0.1 + 0.25 * 0.7)
    assert mux.sensitivity("A", duty) == pytest.approx(0.75)
    assert mux.sensitivity("S", duty) == pytest.approx(0.1 * 0.3 + 0.9 * 0.7)
    assert [mux.sense("A"), mux.sense("S")] == ["positive_unate", "non_unate"]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(-5, 20), st.floats(-5, 20))
def test_a_table_of_a_bilinear_figure_is_exact_inside_and_outside(x, y):
    def figure(x, y):
        return 3 + 2 * x - y + 0.5 * x * y

    xs, ys = np.array([0, 1, 4, 9]), np.array([1, 2, 8])
    assert Table.of(xs, ys, figure(xs[:, None], ys))(x, y) == pytest.approx(figure(x, y), abs=1e-9)


def test_a_table_bends_at_its_points():
    table = Table.of([0, 1, 3], 0, [0, 10, 12])
    assert table([0.5, 2, 5], 7).tolist() == [5, 11, 14]
