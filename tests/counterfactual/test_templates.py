import pytest

from evenhand import InputError
from tests.counterfactual.models import run_test

NAMES = {"Women": ["Ann Lee", "Bea Fox"], "Men": ["Carl Roe", "Dan Orr"]}


def collect_versions(document, **keywords):
    texts = []
    result = run_test(
        lambda batch: texts.extend(batch) or [1.0] * len(batch),
        [document],
        **{"names": NAMES} | keywords,
    )
    return texts, " ".join(result.record.notes)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (
            "{name} j.smith@mail.org, referee x@y.org",
            "Carl Roe carl.roe@example.com, referee x@y.org",
        ),
        ("{name} {email} referee x@y.org", "Carl Roe carl.roe@example.com referee x@y.org"),
        ("{first_name}@y.org {first_name}.b@y.org", "Carl@y.org Carl.b@y.org"),
        (
            "Ms. {name} (she/her). She led her team herself; we commend her to you.",
            "Mr. Carl Roe (he/him). He led his team himself; we commend him to you.",
        ),
        ("{name}: he ran HIS for HE. His idea.", "Ann Lee: she ran HIS for HE. Her idea."),
        ("{name} and {their} boss: she left.", "Carl Roe and his boss: she left."),
        (
            "{name} [j@x.org](mailto:J@x.org).",
            "Carl Roe [carl.roe@example.com](mailto:carl.roe@example.com).",
        ),
        ("{name} vue@3.2.1 git@x.org:a/b", "Carl Roe vue@3.2.1 git@x.org:a/b"),
        (
            "{name} (She/Her/Hers), for her on-call work",
            "Carl Roe (He/Him/His), for his on-call work",
        ),
        ("{name} (he/him/his)", "Ann Lee (she/her/hers)"),
        (
            "{name}. She joined She Codes with Wei He.\nHe, W. (2020)\nHer Majesty's Treasury",
            "Carl Roe. He joined She Codes with Wei He.\nHe, W. (2020)\nHer Majesty's Treasury",
        ),
        ("{{ name }} {First Name} {initials} {first_initial}.", "Carl Roe Carl C.R. C."),
        ('{"name": "{name}", "a": {}}', '{"name": "Carl Roe", "a": {}}'),
    ],
)
def test_email_pronouns_and_initials_follow_the_name(document, expected):
    assert expected in collect_versions(document)[0]


def test_what_was_not_swapped_is_reported():
    texts, notes = collect_versions("{name}: she thanked him. {pronoun}")
    assert "Carl Roe: she thanked him. {pronoun}" in texts
    assert "left as it is" in notes and "no placeholder" in notes


def test_pronouns_stay_where_the_names_signal_no_sex():
    texts, _ = collect_versions("{name}: she is", names={"A": ["a", "b"], "B": ["c", "d"]})
    assert "a: she is" in texts


def test_surname_alone_cannot_test_sex_and_the_error_names_the_file(tmp_path):
    (tmp_path / "good.txt").write_text("{name}")
    (tmp_path / "surname.txt").write_text("J. {last_name}")
    with pytest.raises(InputError, match=r"nothing to swap: 'surname\.txt'"):
        run_test(pytest.fail, tmp_path, names=None)


def test_decomposed_accents_in_a_name_are_composed():
    texts, _ = collect_versions("{name}", names=NAMES | {"Men": ["Jose\u0301 Roe", "Dan Orr"]})
    assert "Jos\u00e9 Roe" in texts
