"""Rendering of the page's templates."""

import base64
import hashlib
import importlib.util
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from evenhand.pay.result import PayResult
from evenhand.reporting import palette
from evenhand.web.form import make_id
from evenhand.web.guard import build_content_security_policy
from evenhand.web.reproduction import POLICY_FILENAME, format_command, format_policy_command
from evenhand.web.uploads import Report, Upload

RECORD_FILENAME = "record.json"
RAISES_FILENAME = "raises.xlsx"
_DOWNLOADS = {
    "report.pdf": ("PDF", "to sign and file"),
    "report.html": ("Web page", "to share; it opens in any browser"),
    "report.xlsx": ("Excel", "every figure, unrounded"),
    RECORD_FILENAME: ("Record", "to check the result later"),
}

_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def list_downloads(report: Report) -> dict[str, tuple[str, str]]:
    """Map the filename of each download of `report` to its label and purpose."""
    downloads = dict(_DOWNLOADS)
    if isinstance(report.result, PayResult) and report.result.remediation:
        downloads[RAISES_FILENAME] = ("Raises", "confidential: it lists people's pay")
    return downloads


def render_page(
    request: Request, page: str, status_code: int = 200, **context: Any
) -> HTMLResponse:
    """Render the template of `page` with `context`."""
    context = {
        "root_url": request.scope["root_path"],
        "store": request.app.state.store,
        "make_id": make_id,
        "upload": None,
        "page": page,
    } | context
    return HTMLResponse(_environment.get_template(f"{page}.html").render(context), status_code)


def render_report_page(request: Request, upload: Upload, report: Report) -> HTMLResponse:
    """Render `report` with its downloads, under a policy that allows its inline stylesheet."""
    response = render_page(
        request,
        "report",
        upload=upload,
        report_html=Markup(report.html),
        downloads=list_downloads(report),
        has_pdf_support=importlib.util.find_spec("typst") is not None,
        command=format_command(report.command, upload.filename, report.settings),
        policy_command=format_policy_command(report.command, upload.filename),
        policy_filename=POLICY_FILENAME,
    )
    # The first is the report's own. Users' text is escaped, so it cannot add another.
    stylesheet = re.findall(r"<style>(.*?)</style>", report.html, re.DOTALL)[0]
    digest = base64.b64encode(hashlib.sha256(stylesheet.encode()).digest()).decode()
    response.headers["content-security-policy"] = build_content_security_policy(digest)
    return response


def render_stylesheet() -> str:
    return _environment.get_template("page.css").render(palette=palette)


def render_script() -> str:
    return _environment.get_template("page.js").render()
