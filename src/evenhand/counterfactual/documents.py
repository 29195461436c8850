"""The documents to test: texts, a directory of text files or a column."""

import hashlib
import operator
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evenhand.config.features import CounterfactualSettings
from evenhand.config.groups import ReadSettings
from evenhand.config.options import project_settings
from evenhand.counterfactual.signals import Signal, get_background_replacements
from evenhand.counterfactual.templates import (
    find_placeholders,
    has_fixed_pronoun,
    mark_email,
    mark_pronouns,
)
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.opening import open_source
from evenhand.io.readers.text import read_text_file
from evenhand.preprocessing.columns import (
    SizeLimit,
    materialize_source,
    read_labels,
    read_raw_column,
)
from evenhand.results.schema import InputIdentity

SIZE_LIMIT = SizeLimit(1_000_000)
TEXT_SUFFIXES = (".txt", ".md")


class Documents(NamedTuple):
    texts: list[str]
    identity: InputIdentity
    paths: tuple[Path, ...] = ()
    file_names: tuple[str, ...] = ()  # One for each text, where they come from a directory.


def read_documents(documents: Any, settings: CounterfactualSettings) -> Documents:
    if settings.column:
        read_settings = project_settings(settings, ReadSettings)
        with open_source(documents, {settings.column: "column"}, read_settings) as source:
            values = read_raw_column(materialize_source(source, SIZE_LIMIT), settings.column)
            identity = InputIdentity(*source.get_identity())
        return Documents(values.cast(str).fill_null("").to_list(), identity, source.paths)
    if isinstance(documents, str | os.PathLike):
        return _read_directory(Path(documents), settings.encoding)
    is_table = isinstance(documents, Mapping) or hasattr(documents, "columns")
    if isinstance(documents, Iterable) and not is_table:
        texts = list(documents)
        if all(isinstance(text, str) for text in texts):
            return Documents(texts, InputIdentity("documents", _hash_texts(texts)))
    raise InputError(
        f"The documents must be texts or a directory; got a {type(documents).__name__}.",
        hint=t"For a table, set {Parameter('column')} or {Parameter('swap')}.",
        field="documents",
    )


def prepare_templates(documents: Documents, signal: Signal) -> tuple[list[str], list[str]]:
    """Return the distinct documents, with all that should follow a name marked, and the notes."""
    _validate_placeholders(documents, signal)
    distinct_texts = list(dict.fromkeys(documents.texts))
    texts = list(map(mark_email, distinct_texts)) if signal.is_sampled else distinct_texts
    if signal.varies_pronouns:
        texts = list(map(mark_pronouns, texts))
    templates = list(dict.fromkeys(texts))  # A copy is no further evidence.
    counts = {
        "Copies of another document, left out": len(documents.texts) - len(templates),
        "Documents whose email address, title or pronouns were swapped along with the name": sum(
            map(operator.ne, texts, distinct_texts, strict=True)
        ),
        "Documents with a pronoun that was left as it is, as it may be another person's": (
            sum(map(has_fixed_pronoun, templates)) if signal.varies_pronouns else 0
        ),
    }
    notes = [f"{description}: {count:,}." for description, count in counts.items() if count]
    known = {*get_background_replacements(0), *signal.placeholders}
    if unknown_count := sum(not find_placeholders(text) <= known for text in templates):
        notes.append(
            f"Documents with a word in braces that is no placeholder, and was sent as it is: "
            f"{unknown_count:,}."
        )
    return templates, notes


def _validate_placeholders(documents: Documents, signal: Signal) -> None:
    """Raise InputError for a document with nothing to swap, whose versions could only agree."""
    if not documents.texts:
        raise InputError("There are no documents.", field="documents")
    labels = [
        documents.file_names[index] if documents.file_names else f"document {index + 1}"
        for index, text in enumerate(documents.texts)
        if find_placeholders(text).isdisjoint(signal.placeholders)
    ]
    if labels:
        raise InputError(
            f"{len(labels):,} of {len(documents.texts):,} documents have nothing to swap: "
            f"{format_values(labels, 5)}.",
            hint=f"Write {{{signal.placeholders[0]}}} in each, where the signal belongs.",
            field="documents",
        )


def _read_directory(directory: Path, encoding: str | None) -> Documents:
    name = quote_value(directory.name)
    if not os.path.isdir(directory):  # noqa: PTH112
        raise InputError(
            "The documents are not a directory.",
            hint=t"For a file with a column of texts, set {Parameter('column')}.",
            field="documents",
        )
    paths = sorted(path for path in directory.rglob("[!.]*") if path.is_file())
    if other_suffixes := {path.suffix.lower() for path in paths}.difference(TEXT_SUFFIXES):
        raise InputError(
            f"Directory {name} holds files of type {format_values(sorted(other_suffixes))}.",
            hint=f"Save each document as {' or '.join(TEXT_SUFFIXES)}, and move other files out.",
            field="documents",
        )
    texts = [read_text_file(path, encoding) for path in paths]
    identity = InputIdentity(directory.resolve().name, _hash_texts(texts))
    return Documents(texts, identity, tuple(paths), tuple(path.name for path in paths))


def _hash_texts(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()


def read_stimulus_lists(path: str, column: str, field: str) -> dict[str, list[str]]:
    """Read each group's names or phrases from a table with the columns "group" and `column`."""
    with open_source(path, dict.fromkeys(("group", column), field)) as lazy_source:
        source = materialize_source(lazy_source, SIZE_LIMIT)
        groups = read_labels(source, "group")
        texts = read_raw_column(source, column).cast(str).fill_null("").to_list()
    texts_by_group: dict[str, list[str]] = {}
    for code, text in zip(groups.codes.tolist(), texts, strict=True):
        texts_by_group.setdefault(groups.names[code], []).append(text)
    return texts_by_group
