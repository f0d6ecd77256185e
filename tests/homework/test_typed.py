import pytest

from zipbayes.files.names import canonical, mentions
from zipbayes.homework.typed.numbers import Typed, read_number


@pytest.mark.parametrize(
    ("text", "value", "places"),
    [
        (".4", 0.4, 1),
        ("3,07", 3.07, 2),
        ("3,065", 3.065, 3),
        ("0,399", 0.399, 3),
        ("40%", 0.4, 2),
        ("39,86 %", 0.3986, 4),
        ("[1] 0.3986", 0.3986, 4),
        ("np.float64(3.0651)", 3.0651, 4),
        ("λ̂ ≈ 3.07.", 3.07, 2),
        ("mu[1] = −2.50", -2.5, 2),
        ("3.986e-01", 0.3986, 4),
        ("1,272.2", 1272.2, 1),
        ("1.272,2", 1272.2, 1),
        ("０.４０", 0.4, 2),
        ("3.07 eggs per nest", 3.07, 2),
        ("2/5", 0.4, 12),
    ],
)
def test_numbers_as_typed(text, value, places):
    assert read_number(text) == Typed(value, places)


def test_a_comma_groups_thousands_only_where_they_are_expected():
    assert read_number("1,272", thousands=True) == Typed(1272, 0)
    assert read_number("1272,175", thousands=True) == Typed(1272.175, 3)


@pytest.mark.parametrize(
    "text",
    [
        "no idea",
        "0.4 or 0.6",
        "0.4, 3.07",
        "=1+1",
        "1-w=0.6",
        "nan",
        "inf",
        "1e999",
        "1/0",
        "10²",
        "40 percent",
        "3 squared",
        "0.4 or more",
    ],
)
def test_anything_but_one_number_is_unreadable(text):
    assert read_number(text) is None


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("lambda", ["λ", "Lambda", "λ̂", "lambda.hat", r"$\hat{\lambda}$", "lam", "lambdahat"]),
        ("w", ["W", "w_hat", "ŵ", "omega"]),
        ("mu[1]", ["mu1", "μ₁", "mu_1", "mu.1"]),
    ],
)
def test_names_as_typed(name, spellings):
    assert {canonical(spelling) for spelling in spellings} == {canonical(name)}


def test_a_sentence_mentions_only_whole_names():
    assert mentions("2. What is μ[1]?", ["mu[1]"])
    assert not mentions("2. What is μ[1]?", ["mu[2]"])
    assert not mentions("What is λ, w/ two decimals?", ["w"])
