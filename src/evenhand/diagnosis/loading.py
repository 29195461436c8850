"""From an open source to the input of the checks."""

from dataclasses import replace

from evenhand.aggregation.group_by import compute_cutoff
from evenhand.config.columns import get_columns
from evenhand.config.features import AggregationSettings, DiagnosisSettings
from evenhand.config.groups import get_flag
from evenhand.config.options import project_settings
from evenhand.diagnosis.context import CheckContext
from evenhand.diagnosis.population import load_benchmarks
from evenhand.io.source import Source
from evenhand.preprocessing.columns import SizeLimit, materialize_source
from evenhand.preprocessing.exclusions import Exclusion, ExclusionReason
from evenhand.preprocessing.leakage import find_leaking_features
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.preprocessing.row_loader import list_feature_columns, load_rows
from evenhand.preprocessing.row_order import drop_repeated_people, shuffle_rows
from evenhand.progress import report_progress

SIZE_LIMIT = SizeLimit(max_row_count=10_000_000, max_value_count=200_000_000)


def load_context(source: Source, settings: DiagnosisSettings, population: object) -> CheckContext:
    """Load one shuffled row per person, and the benchmarks of `population` unless it is None."""
    report_progress("Reading rows")
    source = materialize_source(source, SIZE_LIMIT)
    dataset = _load_dataset(source, settings)
    notes = list(dataset.notes)
    benchmarks = {}
    if population is not None:
        benchmarks = load_benchmarks(population, dataset.cube.attributes, settings, notes)
    dataset = replace(dataset, notes=list(dict.fromkeys([*notes, *source.notes])))
    return CheckContext(dataset, settings, benchmarks)


def _load_dataset(source: Source, settings: DiagnosisSettings) -> RowDataset:
    roles = get_columns(settings) | {settings.past: "past", settings.final: "final"}
    report_progress("Reading features")
    columns = list_feature_columns(source, settings)
    dataset = load_rows(
        source,
        settings,
        features=[column for column in columns if column not in roles],
        dates_as_years=True,
        cutoff=compute_cutoff(source, project_settings(settings, AggregationSettings)),
        size_limit=SIZE_LIMIT,
        keep_blanks=True,
    )
    role_conflicts = {
        column: Exclusion(ExclusionReason.OTHER_ROLE, get_flag(roles[column]))
        for column in columns
        if column in roles
    }
    dataset = shuffle_rows(dataset.exclude_features(role_conflicts))
    dataset = drop_repeated_people(dataset)
    leaks = find_leaking_features(dataset, settings)
    dataset = dataset.exclude_features(leaks)
    # Leaks are listed first: they are the exclusions that a user may want to overrule.
    return replace(dataset, excluded_features=leaks | dataset.excluded_features)
