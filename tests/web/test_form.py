import pytest

from evenhand.web.form import parse_money_input


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, 50_000) for text in ("50000", "$50,000", "50.000 €", "50 000", "£50,000.00")),
        ("1.250.000,5", 1_250_000.5),
        ("0", 0),
        *((text, None) for text in ("", "2%", "-5", "50k", "5,0000")),
    ],
)
def test_parse_money_input(text, expected):
    assert parse_money_input(text) == expected
