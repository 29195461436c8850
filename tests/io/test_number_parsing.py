import datetime
import re
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.exceptions import InputError
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.opening import open_source
from evenhand.io.readers import text
from tests.io.helpers import parse_column


def to_numbers(data, is_count=False, **read_settings):
    return parse_column(parse_numbers, data, read_settings, is_count=is_count)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "-2.5", "1e-3", ".5", "+4", "007"], [1, -2.5, 0.001, 0.5, 4, 7]),
        (["1", "", None, "N/A", "nan", "-Inf", "#DIV/0!", "1e999"], [1] + [None] * 7),
        ([" 1.5 ", "\xa02", " n/a", "inf"], [1.5, 2, None, None]),
        (["54,1", "-1.234,5", "1,5E-3"], [54.1, -1234.5, 0.0015]),
        (["1,234.5", "12,34,567"], [1234.5, 1234567]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5"], [1234.5]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,250", "1,250,000"], [1250, 1250000]),
        (["3.125", "2.500"], [3.125, 2.5]),
        (["$1,250", "($300)", "-$4", "$-5", "$(6)", "7"], [1250, -300, -4, -5, -6, 7]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["EUR 12.5", "3 EUR"], [12.5, 3]),
        (["−1.5", "2-", "(3)", "−1e-2"], [-1.5, -2, -3, -0.01]),
        (["54.1%", "70 %", "-"], [0.541, 0.7, None]),
    ],
)
def test_parse_numbers_infers_the_format(values, expected):
    assert to_numbers(values) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "high", "high", "about 5"], r"'high' \(2\), 'about 5' \(1\)"),
        (["1.5"] * 5_000 + ["high"], r"'high' \(1\)"),
        (["1,234", "950"], r"decimal='\.' or decimal=','"),
        (["1.234", "950"], r"decimal='\.' or decimal=','"),
        (["950"] * 5_000 + ["1.234"], r"decimal='\.' or decimal=','"),
        (["1.5", "1,5"], "mixes decimal points"),
        (["50%", "0.5"], "mixes units"),
        (["$5", "€5"], "mixes units"),
        (["1-2"], "should hold numbers"),
        (["1.2.3"], "should hold numbers"),
        (["--5"], "should hold numbers"),
        (["(5"], "should hold numbers"),
        ([datetime.date(2026, 1, 1)], "not numbers"),
    ],
)
def test_parse_numbers_rejects_words_and_ambiguity(values, message):
    with pytest.raises(InputError, match=message) as caught:
        to_numbers(values)
    assert caught.value.column == "x"


def test_parse_numbers_resolves_ambiguity_by_decimal_or_is_count(write_file):
    assert to_numbers(["1,234", "950"], decimal=".") == [1234, 950]
    assert to_numbers(["1,234", "950"], decimal=",") == [1.234, 950]
    assert to_numbers(["1.234", "950"], decimal=",") == [1234, 950]
    assert to_numbers(["1.234"], is_count=True) == to_numbers(["1,234"], is_count=True) == [1234]
    assert to_numbers(["12.0", "3.0"], is_count=True) == [12, 3]
    with pytest.raises(InputError, match=r"decimal='\.' or decimal=','"):
        to_numbers(write_file("id;x\n1;30.000\n"))
    with pytest.raises(InputError, match="cannot read"):
        to_numbers(["1.5"], decimal=",")


@pytest.mark.parametrize(
    ("last_text", "last_number"), [("n/a", None), ("1,234.5", 1234.5), ("(2)", -2)]
)
def test_parse_numbers_handles_another_format_in_the_last_block(
    last_text, last_number, write_file, monkeypatch
):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100_000)
    content = "id,x\n" + "1,0.25\n" * 50_000
    assert to_numbers(write_file(f'{content}1,"{last_text}"\n')) == [0.25] * 50_000 + [last_number]
    with pytest.raises(InputError, match=r"'high' \(1\)"):
        to_numbers(write_file(f"{content}1,high\n"))


# (decimal mark, thousands separator)
LOCALES = [(".", ""), (".", ","), (".", " "), (",", ""), (",", "."), (",", "\u202f")]
# One separator before exactly three digits may be either mark.
AMBIGUOUS_NUMBER = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


@given(
    amounts=st.lists(
        st.integers(-(10**8), 10**8) | st.integers(-2_000, 2_000), min_size=1, max_size=5
    ),
    decimal_count=st.integers(0, 4),
    locale=st.sampled_from(LOCALES),
    template=st.sampled_from(["{}", "{} €", " {} "]),
)
@example(amounts=[1_234, 950], decimal_count=0, locale=(".", ","), template="{}")
@example(amounts=[1_234], decimal_count=0, locale=(",", "."), template="{}")
@example(amounts=[1_234], decimal_count=3, locale=(".", ""), template="{}")
def test_parse_numbers_is_exact_and_rejects_only_ambiguous_columns(
    amounts, decimal_count, locale, template
):
    decimal_mark, thousands_separator = locale
    exact_values = [Decimal(amount).scaleb(-decimal_count) for amount in amounts]
    marks = str.maketrans({".": decimal_mark, ",": thousands_separator})
    numerals = [f"{value:,.{decimal_count}f}".translate(marks) for value in exact_values]
    texts = [template.format(numeral) for numeral in numerals]
    expected = list(map(float, exact_values))
    assert to_numbers(texts, decimal=decimal_mark) == expected

    separated = [numeral for numeral in numerals if re.search("[.,]", numeral)]
    is_ambiguous = bool(separated) and all(map(AMBIGUOUS_NUMBER.fullmatch, separated))
    defaults_to_point = decimal_mark == "." and decimal_count == 3
    with open_source({"x": texts}, {"x": "score"}) as source:
        source.may_have_decimal_comma = decimal_mark == ","  # As a semicolon separator sets it.
        if is_ambiguous and not defaults_to_point:
            with pytest.raises(InputError, match="thousands or decimals"):
                parse_numbers(source, "x", field="score")
        else:
            expression = parse_numbers(source, "x", field="score")
            assert source.collect(source.frame.select(expression))["x"].to_list() == expected


PLAIN_NUMBER = re.compile(r"[-+]?[019]{1,3}(\.[019]{1,2})?(e-?[19])?")
PLAIN_TEXTS = st.lists(st.from_regex(PLAIN_NUMBER, fullmatch=True), min_size=1, max_size=2)
ARBITRARY_TEXTS = st.lists(st.text("019.,-−+e%$() '", max_size=6), min_size=1, max_size=2)


@settings(max_examples=300)
@given(PLAIN_TEXTS | ARBITRARY_TEXTS)
def test_parse_numbers_accepts_plain_numbers_and_raises_only_its_own_errors(texts):
    if all(map(PLAIN_NUMBER.fullmatch, texts)):
        assert to_numbers(texts) == list(map(float, texts))
        return
    try:
        assert len(to_numbers(texts)) == len(texts)
    except InputError as error:
        assert error.field in ("score", "decimal")


def test_audit_yields_the_row_of_an_invalid_number_without_quoting_free_text(write_file):
    rows = "30,1\n" * 7 + "ask ann@example.com,0\n"
    path = write_file("age,hired\n" + rows)
    with pytest.raises(InputError, match=r"See data row 8\.") as caught:
        evenhand.audit(path, "age", bands={"age": 40}, decision="hired", favorable=1)
    assert "example.com" not in str(caught.value)
