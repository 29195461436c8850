"""Runs an experiment on documents or on a table, from its settings to its record."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.config.features import CounterfactualSettings
from evenhand.config.types import PathLike, ReplyKind
from evenhand.counterfactual.column_swap import score_swapped_rows
from evenhand.counterfactual.design import plan_ranking, plan_scoring
from evenhand.counterfactual.documents import prepare_templates, read_documents
from evenhand.counterfactual.models.endpoint import EndpointClient, validate_endpoint
from evenhand.counterfactual.models.function import FunctionClient
from evenhand.counterfactual.models.program import ProgramClient
from evenhand.counterfactual.models.protocol import ModelClient
from evenhand.counterfactual.observations import Observations
from evenhand.counterfactual.pipeline import build_record
from evenhand.counterfactual.reply_log import DEFAULT_PATH
from evenhand.counterfactual.result import CounterfactualResult
from evenhand.counterfactual.runner import collect_scores
from evenhand.counterfactual.schema import CallCounts, ScoreKind
from evenhand.counterfactual.signals import Signal
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.readers.text import read_text_file
from evenhand.preprocessing.labels import find_label_indices
from evenhand.progress import report_notice
from evenhand.results.schema import InputIdentity

_SCORE_KINDS: dict[ReplyKind, ScoreKind] = {"yes_no": "decision", "ranking": "rank"}


def resolve_direction(settings: CounterfactualSettings) -> CounterfactualSettings:
    """Return `settings` with `higher_is` set. Only a ranking implies it: rank 1 is best."""
    if settings.reply == "ranking":
        return replace(settings, higher_is="adverse")
    if settings.higher_is is None:
        raise InputError(
            "The direction of the replies is not given, and a guess could name the wrong group.",
            hint=t"Set {Parameter('higher_is', 'favorable')} if a higher score, or a yes, is good "
            t"for the person, or {Parameter('higher_is', 'adverse')} if it is bad.",
        )
    return settings


def run_document_experiment(
    model: Any,
    data: Any,
    signal: Signal,
    settings: CounterfactualSettings,
    prompt: PathLike | None,
    reply_log: PathLike | None,
) -> CounterfactualResult:
    client = _build_client(model, prompt, settings)
    documents = read_documents(data, settings)
    texts, document_notes = prepare_templates(documents, signal)
    document_count = len(texts)
    rng = np.random.default_rng(settings.seed)
    if settings.reply == "ranking":
        design = plan_ranking(signal, document_count, settings.list_size, settings.max_calls, rng)
    else:
        design = plan_scoring(signal, document_count, settings.max_calls, rng)
    is_higher_favorable = settings.higher_is == "favorable"
    unscored = design.build_observations(
        np.full(len(design.versions), np.nan), "score", is_higher_favorable=is_higher_favorable
    )
    unscored = _set_references(unscored, settings.reference)  # Fails before any call is paid for.

    # Nothing tells one version of a callable from the next, so it has no log by default.
    default_log_path = None if isinstance(client, FunctionClient) else DEFAULT_PATH
    log_path = Path(reply_log) if reply_log else default_log_path
    for note in document_notes:
        report_notice(note)
    requests = design.build_requests(texts)
    scores = collect_scores(
        client,
        requests,
        settings.reply,
        log_path,
        get_names=design.list_ranked_names,
        reuse_any_run=bool(reply_log),
    )
    score_kind = _SCORE_KINDS.get(scores.reply_kind, "score")
    record = build_record(
        replace(unscored, scores=scores.values, score_kind=score_kind),
        settings,
        documents.identity,
        notes=[*document_notes, *design.notes, *scores.notes, *signal.notes],
        model=client.name,
        calls=scores.calls,
    )
    other_paths = [Path(path) for path in (prompt, log_path) if path]
    return CounterfactualResult(record, [*documents.paths, *other_paths])


def run_table_experiment(
    estimator: Any, data: Any, swap: Mapping[str, Iterable[Any]], settings: CounterfactualSettings
) -> CounterfactualResult:
    observations, notes = score_swapped_rows(
        estimator,
        data,
        swap,
        settings.max_calls,
        np.random.default_rng(settings.seed),
        is_higher_favorable=settings.higher_is == "favorable",
    )
    scores = observations.scores
    record = build_record(
        _set_references(observations, settings.reference),
        settings,
        InputIdentity("data frame", None),
        notes=notes,
        model=getattr(estimator, "__name__", type(estimator).__name__),
        calls=CallCounts(len(scores), resumed=0, unparsable=int(np.isnan(scores).sum()), failed=0),
    )
    return CounterfactualResult(record)


def _build_client(
    model: Any, prompt: PathLike | None, settings: CounterfactualSettings
) -> ModelClient:
    is_ranking = settings.reply == "ranking"
    if settings.endpoint:
        validate_endpoint(settings.endpoint)
        if not isinstance(model, str) or not prompt:
            raise InputError(
                t"{Parameter('endpoint')} requires {Parameter('model')}, the model's name, and "
                t"{Parameter('prompt')}, a file with its instructions."
            )
        return EndpointClient(model, read_text_file(Path(prompt), settings.encoding), settings)
    if prompt or isinstance(model, str) or settings.reply == "similarity":
        raise InputError(
            t"A model's name, {Parameter('prompt')} and {Parameter('reply', 'similarity')} "
            t"require {Parameter('endpoint')}.",
            field="endpoint",
        )
    if isinstance(model, list | tuple):
        return ProgramClient(list(map(str, model)), is_ranking=is_ranking, timeout=settings.timeout)
    if callable(model):
        return FunctionClient(model, is_ranking=is_ranking, concurrency=settings.concurrency)
    raise InputError(
        t"{Parameter('model')} must be a callable, a program's arguments or a name at an endpoint; "
        t"got a {type(model).__name__}.",
        hint=t"For an estimator and a table, set {Parameter('swap')}.",
    )


def _set_references(observations: Observations, reference: Mapping[str, str]) -> Observations:
    attribute_by_name = {attribute.name: attribute for attribute in observations.attributes}
    for name, label in reference.items():
        attribute = attribute_by_name.get(name)
        if attribute is None or (index := find_label_indices([label], attribute.labels)[0]) < 0:
            choices = attribute.labels if attribute else list(attribute_by_name)
            raise InputError(
                t"{Parameter('reference')} names {quote_value(label if attribute else name)}, "
                t"which is not among {format_values(choices)}."
            )
        attribute_by_name[name] = replace(attribute, reference=int(index))
    return replace(observations, attributes=list(attribute_by_name.values()))
