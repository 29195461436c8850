"""The manual's examples run, and its links resolve."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from evenhand import datasets

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def get_page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=get_page_name
)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    datasets.hiring().write_csv("hiring.csv")
    datasets.lending().write_csv("lending.csv")
    namespace = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, get_page_name(page), "exec"), namespace)
        else:
            process = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert process.returncode == 0, code + process.stderr


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in get_anchors(target), f"{name}#{anchor}"


def test_readme_shows_the_demo_output():
    expected = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    command = [sys.executable, "-m", "evenhand", "demo"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    for passage in expected.split("\n...\n"):
        assert passage.strip() in printed
