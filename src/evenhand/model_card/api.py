"""`build_model_card`: from saved records to one document for a review board."""

import dataclasses
import datetime
from typing import get_args

from msgspec.structs import replace

from evenhand.config.features import ModelCardSettings
from evenhand.config.loading import build_settings
from evenhand.config.tables import AcceptancesLike, ReportDetails, ReportDetailsLike
from evenhand.config.types import CardTemplate, FailOn, PathLike
from evenhand.exceptions import InputError, Parameter
from evenhand.model_card.result import ModelCardResult
from evenhand.model_card.schema import ModelCardRecord
from evenhand.model_card.sources import NamedResult, RecordsLike, group_by_system, open_records
from evenhand.model_card.systems import build_system_card
from evenhand.preprocessing.labels import get_label_key
from evenhand.results.schema import InputIdentity, Verdict


def build_model_card(
    records: RecordsLike,
    *,
    template: CardTemplate | None = None,
    audit_date: datetime.date | str | None = None,
    in_use_since: datetime.date | str | None = None,
    data_source: str | None = None,
    auditor: str | None = None,
    fail_on: FailOn | None = None,
    accept: AcceptancesLike | None = None,
    report: ReportDetailsLike | None = None,
    policy: PathLike | None = None,
) -> ModelCardResult:
    """Gather the evidence on one or more systems, and list what is missing or stale.

    A record belongs to the system that its `report` names. With several systems, the keywords
    that describe one apply to the system that `report` names here.

    Args:
        records: Results, or the paths of their JSON files, of any kind.
        template: "model-card", the default, or "annex-iv" for the EU AI Act's headings.
        audit_date: The date of each audit whose record states none.
        in_use_since: The date on which the system came into use.
        data_source: The source and explanation of the data.
        auditor: The independent auditor.
        fail_on: The verdict at which `check` fails: "disparity" or "inconclusive".
        accept: Acceptances that replace those in the records.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        policy: A TOML file of these settings. Keywords override it.

    Returns:
        The card, which prints, saves and checks like any result.

    Raises:
        InputError: A file is not a record, or it is not clear which system something is about.

    Example:
        >>> import evenhand
        >>> hiring = evenhand.datasets.hiring()
        >>> audit = evenhand.audit(hiring, "sex", decision="model_decision", favorable="Advance")
        >>> card = evenhand.build_model_card([audit], report={"system": "Screening"})
        >>> card.verdict  # The audit has no date.
        'inconclusive'
    """
    settings = build_settings(ModelCardSettings, locals())
    today = datetime.date.today()
    sources = open_records(records)
    sources_by_key = group_by_system(sources, settings.report.system)
    target_key = _select_target_key(list(sources_by_key), settings)
    systems = [
        build_system_card(members, settings if key == target_key else ModelCardSettings(), today)
        for key, members in sources_by_key.items()
    ]
    systems.sort(key=lambda system: get_args(Verdict).index(system.verdict))
    current = [item for system in systems for item in system.list_current()]
    record = ModelCardRecord(
        input=InputIdentity(
            sources[0].name if len(sources) == 1 else f"{len(sources):,} records", None
        ),
        settings=_inherit_page_setup(settings, sources),
        date=today,
        verdict=systems[0].verdict,
        findings=[finding for item in current for finding in item.findings],
        systems=systems,
    )
    return ModelCardResult(record, [path for item in sources for path in item.result.input_paths])


def _select_target_key(keys: list[str], settings: ModelCardSettings) -> str | None:
    """Return the key of the system that `settings` describe, or None if they describe none."""
    report = settings.report
    if len(keys) == 1:
        return keys[0]
    if key := get_label_key(report.system or ""):
        return key
    document_settings = ModelCardSettings(
        template=settings.template,
        fail_on=settings.fail_on,
        report=ReportDetails(legend=report.legend, paper=report.paper),
    )
    if settings != document_settings:
        raise InputError(
            f"The records are of {len(keys):,} systems, but the settings describe one.",
            hint=t"Name it with {Parameter('report', {'system': 'NAME'})}.",
        )
    return None


def _inherit_page_setup(
    settings: ModelCardSettings, sources: list[NamedResult]
) -> ModelCardSettings:
    """Carry the records' legends onto the card, which repeats their content."""
    reports = [source.report for source in sources]
    legends = dict.fromkeys(report.legend for report in reports if report.legend)
    report = replace(
        settings.report,
        legend=settings.report.legend or " · ".join(legends) or None,
        paper=next((report.paper for report in (settings.report, *reports) if report.paper), None),
    )
    return dataclasses.replace(settings, report=report)
