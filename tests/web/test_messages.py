import pytest

from evenhand.config.options import SETTING_SPECS
from evenhand.config.validation import build_role_conflict_error
from evenhand.exceptions import InputError, Parameter
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.messages import format_error


def test_format_error_shows_parameters_as_field_labels():
    assert (
        format_error(build_role_conflict_error("x", "groups", "strata"))
        == "Column 'x' is given as both “Protected attributes” and “Compare within”."
    )


def test_format_error_shows_parameter_without_field_as_words():
    error = InputError(t"{Parameter('outcome_positive')} is empty.")
    assert format_error(error) == "“outcome positive” is empty."


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        (
            t"Set {Parameter('groups')} or {Parameter('bands')}.",
            "Tick only columns of groups, such as race, sex or age in years.",
        ),
        (t"Lower {Parameter('min_cell')}.", "Lower “Hide counts under”."),
        (t"Set {Parameter('higher_is', 'adverse')}.", "Change your answer here."),
        (t"Set {Parameter('cutoff')} in place of {Parameter('top')}.", "Change your answer here."),
        ("Put quotation marks round ','.", "Put quotation marks round ','."),
    ],
)
def test_format_error_chooses_hint_by_its_parameters(hint, expected):
    assert format_error(InputError("It is invalid.", hint=hint)) == f"It is invalid. {expected}"


def test_format_error_preserves_text_that_resembles_flags():
    cause = "'n' holds '--group. A', \"it's --x\". It is not groups. Nor --band."
    assert format_error(InputError(cause, field="groups")) == cause


def test_field_labels_are_keyed_by_settings():
    assert FIELD_LABELS.keys() <= SETTING_SPECS.keys()
