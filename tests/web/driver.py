"""A real server in a subprocess, and an HTTP client that fills in its forms by their labels."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import quote, urlsplit

import httpx


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    temp_directory: Path

    @property
    def origin(self):
        return f"http://{urlsplit(self.url).netloc}"

    def list_files(self):
        return [path for path in self.temp_directory.rglob("*") if path.is_file()]


@contextmanager
def start_server(temp_directory, *options, program=("-m", "evenhand")):
    command = [sys.executable, *program, "serve", "--no-browser", *options]
    environment = os.environ | {"TMPDIR": str(temp_directory)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield Server(process, url, temp_directory)
        finally:
            process.terminate()


def wait_until(predicate, timeout=30):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@dataclass
class FormField:
    section_title: str = ""
    label: str = ""
    name: str = ""
    error: str = ""
    value_by_text: dict = field(default_factory=dict)
    values: list = field(default_factory=list)

    @property
    def selected(self):
        texts = [text for text, value in self.value_by_text.items() if value in self.values]
        return texts or self.values


class FormParser(HTMLParser):
    """Collects the fields of a page, and its error messages by element ID."""

    def __init__(self, html):
        super().__init__()
        self.fields = []
        self.error_by_id = {}
        self.section_title = ""
        self.option_value = None
        self.on_text = None
        self.feed(html)

    def handle_starttag(self, tag, attribute_pairs):
        attributes = dict(attribute_pairs)
        self.on_text = None
        classes = (attributes.get("class") or "").split()
        if "question" in classes:
            self.fields.append(FormField(self.section_title))
        form_field = self.fields[-1] if self.fields else FormField()
        if tag in ("h2", "summary"):
            self.on_text = lambda text: setattr(self, "section_title", text)
        elif "label" in classes:
            self.on_text = lambda text: setattr(form_field, "label", text)
        elif "error-message" in classes:
            self.on_text = lambda text: self.error_by_id.setdefault(attributes["id"], text)
        elif tag in ("input", "select") and "name" in attributes:
            form_field.name = attributes["name"]
        if tag in ("input", "option"):
            self.option_value = attributes.get("value")
            is_selected = "checked" in attributes or "selected" in attributes
            if self.option_value and (is_selected or attributes.get("type") in ("text", "date")):
                form_field.values.append(self.option_value)
        if tag == "option" or (tag == "span" and form_field.name):
            self.on_text = lambda text: form_field.value_by_text.setdefault(text, self.option_value)

    def handle_data(self, text):
        if self.on_text and text.strip():
            self.on_text(text.strip())
        self.on_text = None


class PageClient:
    """Simulates one browser tab. Each method that navigates returns the client."""

    def __init__(self, server):
        self.server = server
        headers = {"origin": server.origin}
        self.http = httpx.Client(headers=headers, timeout=120, trust_env=False, verify=False)

    def open_url(self, url):
        self.response = self.http.get(url, follow_redirects=True)
        self.url = self.response.url
        self.html = self.response.text
        parser = FormParser(self.html)
        self.fields = parser.fields
        self.errors = list(parser.error_by_id.values())
        for form_field in self.fields:
            form_field.error = parser.error_by_id.get(f"{form_field.name}-error", "")
        return self

    def follow_link(self, link):
        return self.open_url(self.url.join(link))

    def post_request(self, url, **request):
        response = self.http.post(url, **request)
        assert response.status_code == 200, response.text
        return self.open_url(self.server.origin + response.headers["location"])

    def upload_file(self, content, filename="people.csv", job="other"):
        return self.post_file(f"{self.server.url}upload?job={job}", content, filename)

    def upload_second_file(self, content, filename="groups.csv"):
        return self.post_file(self.url.join("join"), content, filename)

    def post_file(self, url, content, filename):
        if isinstance(content, Path):
            filename = content.name
            content = content.read_bytes()
        headers = {"x-file-name": quote(filename, safe="")}
        return self.post_request(url, content=content, headers=headers)

    def __getitem__(self, key):
        """Return the field for `key`: a label, or (part of its section's title, label)."""
        title_part, label = key if isinstance(key, tuple) else ("", key)
        matches = [
            form_field
            for form_field in self.fields
            if form_field.label == label and title_part in form_field.section_title
        ]
        assert len(matches) == 1, (key, [(item.section_title, item.label) for item in self.fields])
        return matches[0]

    def submit_form(self, answers=None, action=""):
        for key, answer in (answers or {}).items():
            form_field = self[key]
            texts = answer if isinstance(answer, list) else [answer]
            options = form_field.value_by_text
            form_field.values = [options[text] if options else text for text in texts]
        data = {form_field.name: form_field.values or [""] for form_field in self.fields}
        return self.post_request(self.url, data=data | {"action": action})

    @property
    def page(self):
        return "report" if "/report/" in self.url.path else self.url.path.rpartition("/")[2]

    def download_file(self, filename):
        assert self.page == "report", self.errors or self.html
        response = self.http.get(self.url.join(filename))
        assert response.status_code == 200, response.text
        return response

    def download_record(self):
        return self.download_file("record.json").json()


def make_csv(header, *repeated_lines):
    """Build CSV bytes from (line, repeat count) pairs."""
    lines = (f"{line}\n" * count for line, count in repeated_lines)
    return "".join([f"{header}\n", *lines]).encode()


APPLICANTS_CSV = make_csv(
    "race,status",
    ("White,Hired", 48),
    ("White,Rejected", 32),
    ("Black,Hired", 12),
    ("Black,Rejected", 28),
)
DECISION_ANSWERS = {"Hired": "Good", "Rejected": "Bad"}

# The real command, with an audit that either raises, or writes a spill file and blocks.
FAULTY_AUDIT_SCRIPT = """
import sys, tempfile, time, evenhand
from evenhand import cli
from evenhand.progress import report_progress
def audit(path, **settings):
    if "Hired" not in settings["favorable"]:
        raise KeyError(path.read_text())
    tempfile.mkstemp()
    report_progress("Counting slowly")
    time.sleep(600)
evenhand.audit = audit
sys.exit(cli.main())
"""
