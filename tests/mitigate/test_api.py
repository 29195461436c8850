"""The package without the `models` extra, in a fresh interpreter."""

import subprocess
import sys

import pytest

from tests.storage.cases import FORMAT_1_DIRECTORY


def run_without_modules(modules, code):
    prelude = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n"
    return subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, text=True)


@pytest.mark.parametrize("module", ["sklearn", "lightgbm"])
def test_import_without_extra_raises_input_error(module):
    process = run_without_modules([module], "from evenhand.mitigate import load")
    assert f"InputError: Module {module} is not installed" in process.stderr
    assert "pip install '.[models]'" in process.stderr


@pytest.mark.parametrize(
    ("name", "title"),
    [("mitigate", "Search for a less discriminatory model"), ("predict", "Decisions")],
)
def test_record_opens_without_extra(name, title):
    path = FORMAT_1_DIRECTORY / "records" / f"{name}.json"
    code = f"import evenhand; print(ascii(evenhand.load({str(path)!r})))"
    process = run_without_modules(["sklearn", "lightgbm", "scipy"], code)
    assert process.returncode == 0, process.stderr
    assert title in process.stdout
