"""Inputs and accessors that the preprocessing tests share."""

import polars as pl

import evenhand
from evenhand.config.conversion import convert_settings
from evenhand.config.features import RowSettings
from evenhand.io.opening import open_source
from evenhand.preprocessing.columns import materialize_source
from evenhand.preprocessing.row_loader import get_row_columns, list_feature_columns, load_rows
from tests.helpers import HIRED, get_groups_by_label, make_applicants

APPLICANTS = make_applicants({"White": (48, 80), "Black": (12, 40)})


def get_selection_counts(result):
    """Return {label: (favourable, total)} for the first table of an audit."""
    return {name: (group.favorable, group.n) for name, group in get_groups_by_label(result).items()}


def get_group_sizes(result):
    return {name: group.n for name, group in get_groups_by_label(result).items()}


def audit_labels(labels, **settings):
    """Audit a group column of `labels`, with alternating decisions."""
    status = (["Hired", "No"] * len(labels))[: len(labels)]
    return evenhand.audit({"g": labels, "status": status}, "g", **HIRED, **settings)


def make_settings(**keywords):
    return RowSettings(**convert_settings(keywords))


def make_source(data, settings):
    with open_source(
        pl.DataFrame(data), get_row_columns(settings), include_all_columns=True
    ) as lazy:
        return materialize_source(lazy)


def load_dataset(data, settings, **options):
    """Load `data` with its default or named features."""
    source = make_source(data, settings)
    return load_rows(source, settings, features=list_feature_columns(source, settings), **options)


def get_reasons(exclusions):
    return {name: exclusion.reason for name, exclusion in exclusions.items()}
