"""Seeded property tests: any text gives a tree, a design or an InputError, and nothing else."""

import builtins
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zipbayes as zb
from zipbayes.data.formula import Formula
from zipbayes.data.formula.evaluator import FormulaEvaluator
from zipbayes.expressions.nodes import format_node
from zipbayes.expressions.parser import R_PRECEDENCE, parse_expression
from zipbayes.model.problem import prepare
from zipbayes.quantities import Effects

ATOMS = ["x", "z", "g", "fed", "dose", "gappy", "`x`", "0", "1", "2", "3", "0.5", "1e400", "TRUE"]
ATOMS += ["'a'", "'`x`'", "NULL", "Inf", "contr.sum", "c(1, 2)", "c()", "[[1], [2], [4]]", "1:3"]
FUNCTIONS = [name for name in FormulaEvaluator.functions if name[0].isalpha()]
KEYWORDS = ["", "", "", "df=", "knots=", "base=", "levels=", "labels=", "raw=", "Boundary.knots="]
FRAGMENTS = [*ATOMS, *R_PRECEDENCE, *"()[]{}'\"`\\,=!.$;\n", "I(", "log(", "__import__(", "lambda"]


def extend_expressions(children):
    arguments = st.lists(st.tuples(st.sampled_from(KEYWORDS), children).map("".join), max_size=2)
    operators = st.sampled_from([item for item in R_PRECEDENCE if item != "~"])
    return st.one_of(
        st.builds("{} {} {}".format, children, operators, children),
        st.builds("{}({})".format, st.sampled_from(["", "-", "!", "I"]), children),
        st.builds(
            lambda function, first, others: f"{function}({', '.join([first, *others])})",
            st.sampled_from(FUNCTIONS),
            children,
            arguments,
        ),
    )


EXPRESSIONS = st.recursive(st.sampled_from(ATOMS[:6] * 3 + ATOMS), extend_expressions, max_leaves=6)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=12).map("".join))
def test_arbitrary_text_raises_only_input_errors(text):
    with suppress(zb.InputError):
        node = parse_expression(text, 1000)
        assert parse_expression(format_node(node), 10_000) == node
    with suppress(zb.InputError):
        assert Formula(f"y ~ {text}").response_columns == ["y"]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(EXPRESSIONS, st.sampled_from(["y ~ {}", "y ~ x:I({})", "y ~ offset({})", "{} ~ age"]))
def test_any_expression_gives_a_finite_design_or_an_input_error(table, expression, template):
    with suppress(zb.InputError):
        problem = prepare(zb.GaussianMixture(1, formula=template.format(expression)), table)
        assert all(np.isfinite(array).all() for array in problem.data.rows.arrays)
        effects = Effects.of(problem)
        assert effects(np.ones((1, len(problem.layout)))).shape == (1, len(effects.definitions))


def test_formulas_and_quantities_do_not_call_eval(table, monkeypatch):
    model, quantities = zb.ZIP(formula="y ~ I(x^2) + ns(z, 2) | 1"), {"odds": "exp(mean) / 2"}
    expected = zb.fit_em(model, table, quantities=quantities)  # which also imports the libraries
    with monkeypatch.context() as patch:
        for name in ("eval", "exec", "compile"):
            patch.delattr(builtins, name)
        actual = zb.fit_em(model, table, quantities=quantities)
    assert actual.quantities["odds"].estimate == expected.quantities["odds"].estimate


def test_backticks_inside_a_string_are_text(table, tmp_path):
    name = f"' == open('{(tmp_path / 'marker').as_posix()}', 'w').name + '"
    with pytest.raises(zb.InputError):
        zb.fit_em(zb.ZIP(formula=f"y ~ I(x + ('`{name}`'))"), table.assign(**{name: 1.0}))
    assert not (tmp_path / "marker").exists()
