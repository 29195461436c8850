"""Public functions have explicit, typed and documented keywords."""

import doctest
import inspect
import pickle
import re
import subprocess
import sys

import pytest

import evenhand
from evenhand.cli.options import format_flag
from evenhand.config import features
from evenhand.config.options import get_setting_specs
from evenhand.exceptions import InputError, Parameter
from evenhand.mitigate import search_alternatives
from tests.helpers import HIRED

SETTINGS_BY_FUNCTION = {
    evenhand.audit: features.AuditSettings,
    evenhand.audit_pay: features.PaySettings,
    evenhand.build_model_card: features.ModelCardSettings,
    evenhand.ll144: features.LocalLaw144Settings,
    evenhand.diagnose: features.DiagnosisSettings,
    evenhand.monitor: features.MonitorSettings,
    search_alternatives: features.SearchSettings,
    evenhand.run_counterfactual_test: features.CounterfactualSettings,
    evenhand.analyze_counterfactual_log: features.CounterfactualLogSettings,
}
NON_SETTING_PARAMETERS = {"data", "policy", "estimator", "records", "model", "documents"}
NON_SETTING_PARAMETERS |= {"names", "phrases", "swap", "prompt", "reply_log"}
PUBLIC_FUNCTIONS = [
    member
    for module in (evenhand, evenhand.mitigate)
    for name in module.__all__
    if inspect.isfunction(member := getattr(module, name))
]
for_each_function = pytest.mark.parametrize("function", PUBLIC_FUNCTIONS, ids=lambda f: f.__name__)


@pytest.mark.parametrize("function", SETTINGS_BY_FUNCTION, ids=lambda f: f.__name__)
def test_keywords_equal_the_settings_of_the_feature(function):
    keywords = inspect.signature(function).parameters.keys() - NON_SETTING_PARAMETERS
    assert keywords == get_setting_specs(SETTINGS_BY_FUNCTION[function]).keys()


@for_each_function
def test_parameters_are_explicit_typed_and_documented(function):
    documented_words = set(re.findall(r"\w+", function.__doc__))
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert name in documented_words


@for_each_function
def test_docstring_example_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = doctest.DocTestFinder().find(function, globs={})
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


def test_audit_rejects_a_keyword_of_another_feature(hires_path):
    with pytest.raises(TypeError, match="features"):
        evenhand.audit(hires_path, "race", **HIRED, features=["race"])


@pytest.mark.slow
def test_mypy_rejects_a_misspelt_keyword_in_a_users_script(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import evenhand\n"
        'evenhand.audit("a.csv", "sex", decision="x", favorable=1, bands={"age": [40]})\n'
        'evenhand.audit("a.csv", "sex", decison="x")\n'
    )
    process = subprocess.run(
        [sys.executable, "-m", "mypy", script.name], cwd=tmp_path, capture_output=True, text=True
    )
    (error,) = [line for line in process.stdout.splitlines() if ": error:" in line]
    assert error.startswith('script.py:3: error: Unexpected keyword argument "decison"')


def test_input_error_formats_parameters_for_each_interface():
    column = "--top"  # A user's text must not be mistaken for a parameter.
    error = InputError(
        t"Column {column!r} has {2000:,} values.", hint=t"Set {Parameter('bands', {'age': [40]})}."
    )
    error = pickle.loads(pickle.dumps(error))  # As joblib returns it from a worker.
    assert error.field == "bands"
    assert str(error) == "Column '--top' has 2,000 values. Set bands={'age': [40]}."
    assert error.format_message(format_flag).endswith("2,000 values. Set --band age=40.")
