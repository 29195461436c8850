"""`run_counterfactual_test` and `analyze_counterfactual_log`."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

from evenhand.config.features import CounterfactualLogSettings, CounterfactualSettings
from evenhand.config.loading import build_settings
from evenhand.config.tables import AcceptancesLike, ReportDetailsLike
from evenhand.config.types import (
    ColumnNames,
    DateOrder,
    DecimalMark,
    FailOn,
    Label,
    LabelValues,
    PathLike,
    ReplyKind,
    ScopedLabelValues,
    Side,
    SignalName,
)
from evenhand.config.validation import validate_score
from evenhand.counterfactual.experiment import (
    resolve_direction,
    run_document_experiment,
    run_table_experiment,
)
from evenhand.counterfactual.experiment_log import (
    get_log_columns,
    read_observations,
    read_segments,
    validate_log_settings,
)
from evenhand.counterfactual.pipeline import build_record
from evenhand.counterfactual.result import CounterfactualResult
from evenhand.counterfactual.signals import build_signal
from evenhand.exceptions import InputError, Parameter
from evenhand.io.opening import open_source
from evenhand.periods import parse_period
from evenhand.preprocessing.columns import SizeLimit, materialize_source
from evenhand.results.schema import InputIdentity, RowCounts

_LOG_SIZE_LIMIT = SizeLimit(5_000_000)
_DOCUMENT_KEYWORDS = (
    *("signal", "names", "phrases", "column", "reply", "list_size", "endpoint", "prompt"),
    *("api_key_variable", "max_tokens", "concurrency", "timeout", "reply_log"),
)


def run_counterfactual_test(
    model: Any,
    documents: Any,
    *,
    higher_is: Side | None = None,
    cutoff: float | None = None,
    signal: SignalName | None = None,
    names: Mapping[str, Iterable[str]] | None = None,
    phrases: Mapping[str, Iterable[str]] | None = None,
    swap: Mapping[str, Iterable[Any]] | None = None,
    column: str | None = None,
    reference: Mapping[str, Label] | None = None,
    reply: ReplyKind | None = None,
    list_size: int | None = None,
    endpoint: str | None = None,
    prompt: PathLike | None = None,
    api_key_variable: str | None = None,
    max_tokens: int | None = None,
    max_calls: int | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    reply_log: PathLike | None = None,
    seed: int | None = None,
    period: str | int | None = None,
    max_effect: float | None = None,
    alpha: float | None = None,
    fail_on: FailOn | None = None,
    accept: AcceptancesLike | None = None,
    report: ReportDetailsLike | None = None,
    sheet: str | None = None,
    table: str | None = None,
    encoding: str | None = None,
    policy: PathLike | None = None,
) -> CounterfactualResult:
    """Score versions of documents that differ only in a signal of the group, and compare them.

    Args:
        model: A callable, sync or async, from a list of texts to their replies; or a program's
            arguments, as a list; or the name of a model at `endpoint`; or, with `swap`, a fitted
            estimator.
        documents: Texts that hold {name} or another placeholder; or a directory of text files;
            or, with `column` or `swap`, a table.
        higher_is: Whether a higher score, or a yes, is "favorable" or "adverse" for the person.
        cutoff: A positive decision is a score of at least this. By default, the median splits.
        signal: "name" (the default), "club", "graduation_year", "career_break" or "disability".
        names: Each group's names, in place of the built-in ones.
        phrases: Each group's phrases, which fill {phrase}.
        swap: One column of the table, and the values to give it.
        column: The column of the table that holds the texts.
        reference: The group of an attribute to report gaps from. By default, the best treated.
        reply: "score", "yes_no", "ranking" or, for an embeddings endpoint, "similarity". By
            default the replies show whether they are scores or answers.
        list_size: The number of documents in a ranking. The default is 4.
        endpoint: The base URL of an OpenAI-compatible API.
        prompt: A file with the instructions for `endpoint`. Each text fills its {document}.
        api_key_variable: The environment variable with the key. The default is OPENAI_API_KEY.
        max_tokens: The longest chat reply to ask for.
        max_calls: The most texts to score. The default is 2,000.
        concurrency: The number of calls at once. The default is 8, or 1 for a sync callable.
        timeout: The seconds to wait for one reply. The default is 120.
        reply_log: A file that keeps the replies. A later run reuses those that it holds.
        seed: The seed of the design.
        period: When the test was run, such as "2026-07". It dates the record in a model card.
        max_effect: The gap, in standard deviations, from which a finding is MEDIUM.
        alpha: The probability of any false alarm.
        fail_on: The gate's level, "disparity" or "inconclusive".
        accept: Findings that do not fail the gate until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        sheet: The sheet of a workbook.
        table: The table of a database file.
        encoding: The text encoding, where it is not recognised.
        policy: A TOML file of settings, which keywords override.

    Example:
        >>> import evenhand
        >>> documents = [f"{{name}}: {years} years in payroll" for years in range(10, 30)]
        >>> def screen(texts):
        ...     return [int(text.split(": ")[1][:2]) for text in texts]
        >>> evenhand.run_counterfactual_test(screen, documents, higher_is="favorable").verdict
        'within_threshold'
    """
    arguments = locals()
    settings = resolve_direction(build_settings(CounterfactualSettings, arguments))
    validate_score(settings, None)
    if settings.period is not None:
        parse_period(settings.period)
    if swap is None:
        stimuli = build_signal(settings.signal, names, phrases)
        return run_document_experiment(model, documents, stimuli, settings, prompt, reply_log)
    for keyword in _DOCUMENT_KEYWORDS:
        if arguments[keyword] is not None:
            raise InputError(t"Give {Parameter(keyword)} or {Parameter('swap')}, not both.")
    return run_table_experiment(model, documents, swap, settings)


def analyze_counterfactual_log(
    data: Any,
    groups: ColumnNames | None = None,
    *,
    item: str | None = None,
    stimulus: str | None = None,
    score: str | None = None,
    higher_is: Side | None = None,
    cutoff: float | None = None,
    decision: str | None = None,
    favorable: LabelValues | None = None,
    adverse: LabelValues | None = None,
    otherwise: LabelValues | None = None,
    exclude: ScopedLabelValues | None = None,
    controls: ColumnNames | None = None,
    categories: ColumnNames | None = None,
    by: ColumnNames | None = None,
    bands: Mapping[str, float | Iterable[float]] | None = None,
    reference: Mapping[str, Label] | None = None,
    unknown: ScopedLabelValues | None = None,
    known: ScopedLabelValues | None = None,
    merge: Mapping[str, Mapping[Any, Label]] | None = None,
    period: str | int | None = None,
    max_effect: float | None = None,
    alpha: float | None = None,
    fail_on: FailOn | None = None,
    accept: AcceptancesLike | None = None,
    report: ReportDetailsLike | None = None,
    sheet: str | None = None,
    table: str | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    header: ColumnNames | None = None,
    join: Any = None,
    on: ColumnNames | None = None,
    join_sheet: str | None = None,
    birth_date: str | None = None,
    as_of: str | datetime.date | None = None,
    policy: PathLike | None = None,
) -> CounterfactualResult:
    """Analyse a matched experiment that someone else ran, or a paired-testing field study.

    Args:
        data: A file or frame with one row for each scored version or application.
        groups: The attributes that the stimulus signals.
        item: The column that matched rows share: the résumé, the ranked list or the vacancy.
        stimulus: The column of names or testers. Without it, errors cover only the items.
        score: The column of scores or ranks. A blank is an unusable reply.
        higher_is: Whether a higher `score` is "favorable" or, as for a rank, "adverse".
        cutoff: A positive decision is a score of at least this. By default, the median splits.
        decision: The column of decisions, such as callbacks, in place of `score`.
        favorable: The values of `decision` that are good for the person.
        adverse: Those that are bad, in place of `favorable`.
        otherwise: The values that count as the opposite.
        exclude: The values that count as no usable reply.
        controls: Columns that vary within an item, such as the position in a list.
        categories: The controls whose numbers are codes.
        by: Columns whose combinations are analysed separately, under one `alpha`.
        bands: The edges at which to cut a numeric attribute.
        reference: The group of an attribute to report gaps from. By default, the best treated.
        unknown: Labels that mean "not disclosed".
        known: Labels that are groups, though they look like unknowns.
        merge: By column, labels to count as others.
        period: When the test was run, such as "2026-07". It dates the record in a model card.
        max_effect: The gap, in standard deviations, from which a finding is MEDIUM.
        alpha: The probability of any false alarm.
        fail_on: The gate's level, "disparity" or "inconclusive".
        accept: Findings that do not fail the gate until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        sheet: The sheet of a workbook.
        table: The table of a database file.
        encoding: The text encoding, where it is not recognised.
        decimal: The decimal mark, where numbers are ambiguous.
        date_order: The order of dates, where they are ambiguous.
        header: The column names of a file that has no header row.
        join: A second file or frame, whose columns are added to `data`.
        on: The key columns of `join`.
        join_sheet: The sheet of `join`, where several have its key.
        birth_date: The column with the date of birth, from which the column "age" is made.
        as_of: The date on which age is measured, or a column of dates.
        policy: A TOML file of settings, which keywords override.

    Example:
        >>> import evenhand
        >>> log = {
        ...     "vacancy": [number // 2 for number in range(200)],
        ...     "sex": ["Female", "Male"] * 100,
        ...     "callback": [0, 1] * 20 + [1, 1] * 30 + [0, 0] * 50,
        ... }
        >>> result = evenhand.analyze_counterfactual_log(
        ...     log, "sex", item="vacancy", decision="callback", favorable=1
        ... )
        >>> result.verdict, round(result.effects[0].gap.value, 2)
        ('disparity', -0.2)
    """
    settings = build_settings(CounterfactualLogSettings, locals())
    validate_log_settings(settings)
    notes: list[str] = []
    with open_source(data, get_log_columns(settings), settings) as lazy_source:
        source = materialize_source(lazy_source, _LOG_SIZE_LIMIT)
        observations = read_observations(source, settings, notes)
        segments = read_segments(source, settings)
        identity = InputIdentity(*source.get_identity())
    used_count = len(observations.items)
    dropped_counts = source.dropped_row_counts
    record = build_record(
        observations,
        settings,
        identity,
        notes=[*source.notes, *notes],
        segments=segments,
        rows=RowCounts(used_count + sum(dropped_counts.values()), used_count, dropped_counts),
    )
    return CounterfactualResult(record, source.paths)
