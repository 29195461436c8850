"""Chromium for tests of pages. Use it with: from tests.browser import browser  # noqa: F401

It needs Playwright, `chromium` on PATH and, to check accessibility, `npm` to install axe-core.
"""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

AXE_VERSION = "4.14.1"
AXE_DIRECTORY = Path(__file__).resolve().parents[1] / ".pytest_cache" / f"axe-core-{AXE_VERSION}"
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def skip_or_fail(reason):
    """Skip a test whose tool is missing, except in CI, where every tool must be installed."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def browser():
    """Module-scoped, because Playwright holds the thread's event loop for as long as it runs."""
    try:
        from playwright.sync_api import sync_playwright
    except ModuleNotFoundError:
        skip_or_fail("Playwright is not installed")
    executable = shutil.which("chromium") or skip_or_fail("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_FLAGS)


def open_monitored_page(browser, **options):
    """Return a new page, and two lists that collect its errors and the URLs that it requests."""
    page = browser.new_page(**options)
    errors = []
    request_urls = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: request_urls.append(request.url))
    return page, errors, request_urls


def find_serious_violations(page):
    """Return (rule, first element) for each serious or critical violation that axe-core finds."""
    page.evaluate(load_axe_source())
    report = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
    return [
        (violation["id"], violation["nodes"][0]["html"][:200])
        for violation in report["violations"]
        if violation["impact"] in ("serious", "critical")
    ]


@cache
def load_axe_source():
    script_path = AXE_DIRECTORY / "node_modules" / "axe-core" / "axe.min.js"
    if not script_path.exists():
        npm = shutil.which("npm") or skip_or_fail("npm is not on PATH")
        options = ["--ignore-scripts", "--no-audit", "--prefix", str(AXE_DIRECTORY)]
        command = [npm, "install", *options, f"axe-core@{AXE_VERSION}"]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            skip_or_fail(f"npm could not install axe-core: {process.stderr}")
    return script_path.read_text(encoding="utf-8")
