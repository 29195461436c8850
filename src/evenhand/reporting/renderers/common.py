"""What the renderers share above the level of a table: section order and placeholders."""

from evenhand.reporting.document import BulletList, Document, Section

MISSING_VALUE_TEXT = "Not provided"


def build_next_steps_section(document: Document) -> Section:
    """Build the numbered next steps. The section has no blocks if there are none."""
    steps = BulletList(document.next_steps, is_numbered=True)
    return Section("Next steps", [steps] if steps.items else [])


def order_sections(document: Document) -> list[Section]:
    """Return the non-empty sections, with the next steps second so that they are on page one."""
    sections = [section for section in document.sections if section.blocks]
    if document.next_steps:
        index = 1 if sections and not sections[0].is_appendix else 0
        sections.insert(index, build_next_steps_section(document))
    return sections
