"""The renderer for each file suffix. A format's libraries are imported on its first use."""

from evenhand.exceptions import InputError, format_values, quote_value
from evenhand.reporting.document import Document
lazy from evenhand.reporting.renderers.html import render_html
lazy from evenhand.reporting.renderers.markdown import render_markdown
lazy from evenhand.reporting.renderers.pdf import render_pdf
lazy from evenhand.reporting.renderers.xlsx import render_xlsx

REPORT_SUFFIXES = (".html", ".pdf", ".xlsx", ".md")


def render_document(document: Document, suffix: str) -> bytes:
    """Return the content of a report file with `suffix`."""
    match suffix.lower():
        case ".html":
            return render_html(document).encode()
        case ".pdf":
            return render_pdf(document)
        case ".xlsx":
            return render_xlsx(document)
        case ".md":
            return render_markdown(document).encode()
    raise InputError(
        f"suffix must be one of {format_values(REPORT_SUFFIXES)}; got {quote_value(suffix)}."
    )
