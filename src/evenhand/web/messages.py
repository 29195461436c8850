"""An InputError as the page shows it, with field labels in place of keywords."""

from evenhand.exceptions import InputError, MessageParts, Parameter, format_parts
from evenhand.web.field_labels import FIELD_LABELS

# Replaces a hint, by the hint's first parameter: the page has other controls than the library.
_ADVICE_BY_KEYWORD = {
    "amount": "Choose a column with only a few values.",
    "bands": "Say where to cut them.",
    "date_order": "Choose the order of dates.",
    "decimal": "Choose the decimal mark.",
    "encoding": "Choose its text encoding, or save it again as CSV UTF-8 or as a workbook.",
    "groups": "Tick only columns of groups, such as race, sex or age in years.",
    "header": "Choose the row with the column names, or say that none has them.",
    "join_sheet": "Choose a sheet.",
    "merge": "Count some labels as others, or choose other columns.",
    "known": "If it is a total, remove its row. Otherwise, say what it means.",
    "score": "If it is a score, choose “A score”.",
    "sheet": "Choose a sheet.",
    "weight": f"Sampling weights belong under “{FIELD_LABELS['weight']}”.",
}
_DEFAULT_ADVICE = "Change your answer here."


def format_error(error: InputError) -> str:
    """Join the cause of `error` and a hint that the user can follow in the page."""
    cause = format_parts(error.cause, _format_label)
    return " ".join(filter(None, [cause, _format_hint(error.hint)]))


def _format_hint(hint: MessageParts) -> str:
    parameters = [part for part in hint if isinstance(part, Parameter)]
    if parameters and parameters[0].name in _ADVICE_BY_KEYWORD:
        return _ADVICE_BY_KEYWORD[parameters[0].name]
    # A suggested value is in the library's syntax, which no field accepts.
    if all(name in FIELD_LABELS and value is None for name, value in parameters):
        return format_parts(hint, _format_label)
    return _DEFAULT_ADVICE


def _format_label(parameter: Parameter) -> str:
    return f"“{FIELD_LABELS.get(parameter.name, parameter.name.replace('_', ' '))}”"
