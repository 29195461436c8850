"""The labelled facts that a card lists under a record, by the record's kind."""

from typing import Any

from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import join_words
lazy from evenhand.counterfactual.descriptions import describe_reuse
lazy from evenhand.mitigate.search.schema import SearchRecord
lazy from evenhand.monitoring.schema import MonitorRecord

_MAX_ALARM_COUNT = 5
_MAX_FEATURE_COUNT = 40
_SETTING_LABELS = {
    "groups": "Protected attributes",
    "sex": "Column of sex",
    "race": "Column of race",
    "decision": "Decision",
    "stages": "Stages",
    "score": "Score",
    "amount": "Amount",
    "pay": "Pay",
    "outcome": "True outcome",
    "by": "Analysed separately by",
    "strata": "Compared within",
    "controls": "Controls",
    "min_cell": "Counts hidden under",
}


def list_facts(record: Any) -> list[tuple[str, str]]:
    """List what `record` examined, as (label, text)."""
    settings = getattr(record, "settings", None)
    facts = [
        (label, ", ".join(value) if isinstance(value, tuple) else str(value))
        for key, label in _SETTING_LABELS.items()
        if (value := getattr(settings, key, None))
    ]
    if features := getattr(record, "features", None):
        facts.append(("Features", join_words(features, max_count=_MAX_FEATURE_COUNT)))
    if record.kind == "counterfactual" and record.calls:
        facts.append(("Model tested", str(record.model)))
        facts.append(("Versions scored", f"{record.calls.planned:,}"))
        facts += [("Reused replies", text) for text in describe_reuse(record)]
    if record.kind == "mitigate":
        facts += _list_search_facts(record)
    if record.kind == "monitor":
        facts += _list_monitor_facts(record)
    return facts


def _list_search_facts(record: SearchRecord) -> list[tuple[str, str]]:
    methods = dict.fromkeys(trial.method for trial in record.candidates)
    facts = [
        ("Aim", str(record.bound)),
        ("Models compared", f"{len(record.candidates):,}: {', '.join(methods)}"),
    ]
    models = {"Baseline": record.baseline, "Best alternative": record.alternative}
    for label, model in models.items():
        if model is not None:
            accuracy = format_number(model.audit.accuracy, "percent")
            text = f"{model.method}. Accuracy on test rows: {accuracy}. {model.certificate.reason}"
            facts.append((label, text))
    return facts


def _list_monitor_facts(record: MonitorRecord) -> list[tuple[str, str]]:
    facts = [
        ("Periods", f"{record.periods[0].period} to {record.periods[-1].period}"),
        ("Alarms raised", f"{len(record.alarms):,}"),
    ]
    latest_alarms = sorted(record.alarms, key=lambda alarm: alarm.period)[-_MAX_ALARM_COUNT:]
    return facts + [(f"Alarm in {alarm.period}", alarm.text) for alarm in latest_alarms]
