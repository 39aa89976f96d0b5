import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fs_engine import InputError, analyse
from fs_engine.design import build_design
from fs_engine.spec import parse_spec
from fs_engine.tables import as_table
from tests.design.formula.samples import design_of, houses

TABLE = as_table(houses(120).assign(many=np.arange(120) % 60))
REFUSED = {
    "y ~ x.real": "no column 'x.real'",
    "y ~ log(x).real": "not allowed",
    "y ~ I((x).real)": "not allowed",
    "y ~ x.mean()": "cannot call",
    "y ~ print(x)": "cannot call 'print'",
    "y ~ I([v for v in x])": "not allowed",
    "y ~ I(x[0])": "not allowed",
    "y ~ I(lambda: x)": "not allowed",
    "y ~ I(f'{x}')": "not allowed",
    "y ~ log(*x)": "not allowed",
    "y ~ log(x, 10)": "does not fit log",
    "y ~ log(C(g))": "several columns",
    "y ~ log(g)": "has levels",
    "y ~ x | z": "not allowed",
    "y ~ x * z - x:zz": "no column 'zz'",
    "y ~ x - 1": "intercept",
    "y ~ x + x**2": r"write I\(x\*\*2\)",
    "y ~ x / 100": "nesting",
    "y ~ x +": "cannot be read",
    "y ~ (x": "cannot be read",
    "y ~ (x]": "cannot be read",
    "x + z": "one ~",
    "y ~ y": "both the response",
    "y ~ x + I(2 * x)": "collinear",
    "y ~ g:drive": "main effects",
    "y ~ C(g, ref='d')": "no level 'd'",
    "y ~ I(g == 'd')": "is never 'd'",
    "y ~ I(x + 9**9**9**9)": "infinite",
    "y ~ bs(x, df=1000000)": "whole number",
    "y ~ (x + z + w + g + drive + many)**9": "expands too far",
    "y ~ " + "*".join(f"I(x + {k})" for k in range(40)): "expands too far",
    "y ~ C(many) * bs(x, df=50)": "limit of 1,000",
    "y ~ I(" + "x + " * 900 + "x)": "200 parts",
    "y ~ " + "x + " * 1_000 + "x": "4000 characters",
}


@pytest.mark.parametrize(("formula", "words"), REFUSED.items(), ids=lambda text: text[:30])
def test_a_faulty_formula_is_refused_with_its_cause(formula, words):
    with pytest.raises(InputError, match=words) as caught:
        analyse(TABLE, {"formula": formula})
    assert caught.value.field == "formula"


PIECES = ["x", "z", "g", "1", "0", "2", ".", "'a'", "`", ",", "k=", "==", "%", "[", "]", "{", "}"]
PIECES += ["+", "-", "*", ":", "/", "**", "(", ")", " ", "I(", "C(", "log(", "bs(", "cut(", "x)"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7))
def test_any_text_gives_a_design_or_a_plain_refusal(pieces):
    try:
        design = build_design(TABLE, parse_spec({"formula": "y ~ x" + "".join(pieces)}))
    except InputError:
        return
    assert np.isfinite(design.X).all()


@pytest.mark.parametrize("name", ["floor area", 'owner\'s "area"', "a + b ~ (c", "class", "_1_"])
def test_any_name_works_in_backticks(name):
    frame = houses().rename(columns={"x": name})
    design = design_of(frame, f"y ~ `{name}` + log(`{name}`):z")
    assert [term.sources for term in design.terms] == [(name,), (name, "z")]
    assert design.terms[0].name == name
    np.testing.assert_allclose(design.X[:, 1], np.log(frame[name]) * frame.z)


def test_terms_are_named_as_formulas_name_them():
    frame = houses().rename(columns={"w": "Solar.R"})
    design = design_of(frame, 'np.log(y) ~ log(x) * C(g, ref="c") + Solar.R + I(Q("Solar.R")^2)')
    assert design.response == "log(y)"
    assert {term.name: term.contains for term in design.terms} == {
        "log(x)": (),
        "C(g, ref='c')": (),
        "Solar.R": (),
        "I(Solar.R ** 2)": ("Solar.R",),
        "log(x):C(g, ref='c')": ("log(x)", "C(g, ref='c')"),
    }
    assert design.terms[1].levels == ("c", "a", "b")


def test_two_spellings_of_a_column_are_one_term():
    design = design_of(houses(), "y ~ log(X) * z - Z")
    assert [term.name for term in design.terms] == ["log(x)", "log(x):z"]


def test_rows_where_a_function_is_undefined_are_set_aside_and_counted():
    frame = houses()
    frame.loc[[3, 4, 5], "x"] = 0, -1, np.nan
    design = design_of(frame, "y ~ log(x) + I(x > 10)")
    undefined, missing = "'log(x)' is undefined", "missing value in 'log(x)'"
    assert [own.reason.split("; ")[0] for own in design.rows_dropped] == [undefined] * 2 + [missing]
    assert design.notes[-1].text.startswith(f"{undefined} in 2 rows")


def test_plain_columns_give_the_result_that_response_and_predictors_give():
    written = analyse(houses(), {"formula": "y ~ x + g + drive"})
    listed = analyse(houses(), {"response": "y", "predictors": ["x", "g", "drive"]})
    assert (written.models, written.points) == (listed.models, listed.points)


@pytest.mark.parametrize("field", [{"response": "y"}, {"predictors": ["x"]}])
def test_a_formula_stands_in_place_of_the_columns(field):
    with pytest.raises(InputError, match="leave it out"):
        analyse(TABLE, {"formula": "y ~ x", **field})
