"""A trained model: one score and one cutoff, applied to files or frames."""

import datetime
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from evenhand.config.groups import ReadSettings
from evenhand.config.loading import build_settings
from evenhand.config.types import ColumnNames, DateOrder, DecimalMark, PathLike
from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.opening import open_source
from evenhand.io.source import Source
from evenhand.mitigate.blend import Blend
from evenhand.mitigate.certificate import Certificate
from evenhand.mitigate.predictions import PredictionRecord, PredictionResult
from evenhand.mitigate.reason_templates import (
    ReasonTemplates,
    ReasonTemplatesLike,
    load_reason_templates,
)
from evenhand.mitigate.reasons import ReasonFeature, build_reason_columns, hide_unseen_labels
from evenhand.mitigate.scorers import Scorer, get_thread_count
from evenhand.mitigate.types import ClassLabel
from evenhand.preprocessing.column_roles import is_record_id_name
from evenhand.preprocessing.columns import (
    SizeLimit,
    list_other_columns,
    materialize_source,
    read_numbers,
    read_raw_column,
)
from evenhand.preprocessing.encoding import Encoding, encode_columns
from evenhand.preprocessing.labels import is_null_label
from evenhand.progress import report_progress
from evenhand.reporting.phrases import format_people
from evenhand.results.schema import InputIdentity
from evenhand.stats.arrays import FloatArray

SIZE_LIMIT = SizeLimit(5_000_000)
_MIN_ROWS_TO_REJECT_EMPTY_COLUMN = 100


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    """What `search_alternatives` finds and `load` returns. It never reads a protected attribute."""

    features: list[Encoding]
    scorer: Scorer | Blend
    cutoff: float
    labels: tuple[ClassLabel, ClassLabel]  # Unfavourable, then favourable.
    method: str
    target: str | None
    attributes: list[str]  # Those used in training.
    certificate: Certificate
    monotone: dict[str, int] = field(default_factory=dict)  # The constrained features' directions.
    medians: dict[str, float] = field(default_factory=dict)  # Of numeric features, in training.
    reason_offsets: list[float] | None = None  # The contributions that a refusal is compared with.

    def __repr__(self) -> str:
        feature_names = format_values(encoding.name for encoding in self.features)
        return f"<{self.method} on {feature_names}. {self.certificate}>"

    def apply(
        self,
        data: Any,
        *,
        reasons: int = 4,
        wording: ReasonTemplatesLike | None = None,
        keep: ColumnNames | None = None,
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
    ) -> PredictionResult:
        """Compute each row's decision, score and main reasons.

        Args:
            data: A file, several files, a frame, or an array with one column for each feature.
            reasons: The largest number of reasons to give for each decision.
            wording: Your text for the reasons of unfavourable decisions, as a mapping or a TOML
                file: by feature, one text or one each under low, high and missing.
            keep: The columns to copy beside each decision. By default, those named like IDs.
            sheet: The sheet of a workbook.
            table: The table in a DuckDB or SQLite file.
            encoding: The text encoding, if it is not detected.
            decimal: The decimal mark, "." or ",", if numbers are ambiguous.
            date_order: "dmy" or "mdy", if dates are ambiguous.
            header: The column names, in order, of a file that has no header row.
            join: A second file or frame, such as demographics, whose columns are added to `data`.
            on: The key columns of `join`. Write "COL=OTHER" if it names one differently.
            join_sheet: The sheet of `join`, where several have its key.
            birth_date: The column with the date of birth, from which the column "age" is made.
            as_of: The date on which age is measured, or a column of dates.
            policy: A TOML file that supplies any of the keywords from `sheet` on.

        Example:
            >>> from evenhand import datasets, mitigate
            >>> loans = datasets.lending()
            >>> X = loans.select("income", "debt_ratio")
            >>> estimator = mitigate.FairLogisticRegression()
            >>> estimator = estimator.fit(X, loans["repaid"], sensitive_features=loans["group"])
            >>> model = mitigate.load(mitigate.save(estimator, "model.json"))
            >>> model.apply(loans, reasons=1, keep="group").to_polars().columns[-4:]
            ['reason_1', 'reason_1_value', 'reason_1_direction', 'reason_1_text']
        """
        settings = build_settings(ReadSettings, locals())
        if not isinstance(reasons, int) or reasons < 0:
            cause = t"{Parameter('reasons')} must be an integer >= 0; got {quote_value(reasons)}."
            raise InputError(cause)
        if keep is not None:
            keep = [keep] if isinstance(keep, str) else list(keep)
        return self._score_rows(
            data,
            settings,
            reason_count=reasons,
            kept_names=keep,
            wording=None if wording is None else load_reason_templates(wording),
        )

    def predict(
        self,
        data: Any,
        *,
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
    ) -> np.ndarray:
        """Predict each row's value of the target. The arguments are those of `apply`."""
        settings = build_settings(ReadSettings, locals())
        result = self._score_rows(data, settings, reason_count=0, kept_names=[])
        return np.where(result.table["favorable"].to_numpy(), self.labels[1], self.labels[0])

    def compute_margins(
        self,
        data: Any,
        *,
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
    ) -> FloatArray:
        """Compute each row's score minus the cutoff. The arguments are those of `apply`."""
        settings = build_settings(ReadSettings, locals())
        result = self._score_rows(data, settings, reason_count=0, kept_names=[])
        return result.table["score"].to_numpy()

    def _score_rows(
        self,
        data: Any,
        settings: ReadSettings,
        *,
        reason_count: int,
        kept_names: list[str] | None,
        wording: ReasonTemplates | None = None,
    ) -> PredictionResult:
        feature_names = [encoding.name for encoding in self.features]
        if isinstance(data, np.ndarray):
            data = _convert_array(data, feature_names)
        columns = dict.fromkeys(feature_names, "features") | dict.fromkeys(kept_names or (), "keep")
        with open_source(data, columns, settings, include_all_columns=kept_names is None) as source:
            source = materialize_source(source, SIZE_LIMIT)
            if kept_names is None:
                other_names = list_other_columns(source, feature_names)
                kept_names = [name for name in other_names if is_record_id_name(name)]
            kept_columns = {name: read_raw_column(source, name) for name in kept_names}
            feature_columns, matrix = self._read_features(source)
            input_identity = InputIdentity(*source.get_identity())
        dropped_row_notes = [
            f"Rows left out as {reason}: {count:,}."
            for reason, count in source.dropped_row_counts.items()
        ]
        record = PredictionRecord(
            input=input_identity,
            method=self.method,
            certificate=self.certificate,
            notes=[
                *source.notes,
                *dropped_row_notes,
                *self._list_reason_notes(reason_count, wording),
            ],
        )
        if not (reason_count and self._has_reasons):
            report_progress("Scoring")
            scores = self.scorer.compute_scores(matrix, get_thread_count(len(matrix)))
            decisions = self._build_decisions(scores)
        else:
            report_progress("Scoring, and finding each decision's reasons")
            scores, contributions = self.scorer.explain_scores(matrix)
            decisions = self._build_decisions(scores)
            features = [
                ReasonFeature(
                    name,
                    hide_unseen_labels(values, encoded),
                    self.monotone.get(name, 0),
                    self.medians.get(name),
                )
                for (name, values), encoded in zip(feature_columns.items(), matrix.T, strict=True)
            ]
            favorable_mask = decisions["favorable"].to_numpy()
            reasons = build_reason_columns(
                features,
                contributions,
                self.reason_offsets,
                favorable_mask,
                reason_count,
                wording or {},
            )
            decisions = decisions.with_columns(**reasons)
        table = _prepend_columns(decisions, kept_columns)
        return PredictionResult(record, source.paths, table)

    def _read_features(
        self, source: Source
    ) -> tuple[dict[str, pl.Series | FloatArray], FloatArray]:
        columns = {
            encoding.name: read_numbers(source, encoding.name, "features")
            if encoding.categories is None
            else read_raw_column(source, encoding.name)
            for encoding in self.features
        }
        matrix = encode_columns(self.features, columns)
        for encoding, encoded_values in zip(self.features, matrix.T, strict=True):
            _report_missing_values(source, encoding.name, columns[encoding.name], encoded_values)
        return columns, matrix

    @property
    def _has_reasons(self) -> bool:
        return not isinstance(self.scorer, Blend) or self.scorer.typical_row is not None

    def _build_decisions(self, scores: FloatArray) -> pl.DataFrame:
        margins = scores - self.cutoff
        return pl.DataFrame(
            {
                "decision": pl.Series(self.labels).gather((margins > 0).astype(int)),
                "favorable": margins > 0,
                "score": margins,
            }
        )

    def _list_reason_notes(self, reason_count: int, wording: ReasonTemplates | None) -> list[str]:
        if reason_count and not self._has_reasons:
            return ["This model is built from your own estimator by 0.1.0, so it gives no reasons."]
        if not reason_count or wording is None:
            return []
        names = [encoding.name for encoding in self.features]
        notes = []
        if unworded_names := [name for name in names if name not in wording]:
            notes.append(f"Your wording has no text for {format_values(unworded_names)}.")
        if unused_names := [name for name in wording if name not in names]:
            notes.append(
                f"Your wording names {format_values(unused_names)}, which the model does not use."
            )
        return notes


def _convert_array(array: np.ndarray, feature_names: list[str]) -> dict[str, list[object]]:
    if array.shape[1:] != (len(feature_names),):
        raise InputError(
            f"The array must have one column for each of {format_values(feature_names)}; "
            f"got shape {array.shape}."
        )
    return {name: column.tolist() for name, column in zip(feature_names, array.T, strict=True)}


def _prepend_columns(decisions: pl.DataFrame, kept_columns: dict[str, pl.Series]) -> pl.DataFrame:
    """Put the row number and `kept_columns` before `decisions`, renaming any that collide."""
    reserved_names = {"row", *decisions.columns}
    columns = [
        column.alias(f"input {name}" if name in reserved_names else name)
        for name, column in kept_columns.items()
    ]
    return pl.DataFrame([*columns, *decisions]).with_row_index("row", offset=1)


def _report_missing_values(
    source: Source, name: str, column: pl.Series | FloatArray, encoded_values: FloatArray
) -> None:
    """Add notes on missing values and unseen categories. Raises InputError if all rows have one."""
    # A missing number may have been imputed, so it is counted before encoding.
    missing_mask = np.isnan(encoded_values if isinstance(column, pl.Series) else column)
    missing_count = int(missing_mask.sum())
    if missing_count == len(missing_mask) >= _MIN_ROWS_TO_REJECT_EMPTY_COLUMN:
        raise InputError(
            f"Column {quote_value(name)} has no value that the model knows, in any row.",
            hint="Check that it is filled in, and coded as it was in training.",
            field="features",
        )
    if isinstance(column, pl.Series):
        labels = column.filter(missing_mask).cast(pl.String).drop_nulls().alias("label")
        unseen_counts = {
            label: count
            for label, count in labels.value_counts().iter_rows()
            if not is_null_label(label)
        }
        if unseen_counts:
            unseen = format_values(unseen_counts, 5)
            source.add_note(f"In {quote_value(name)}, training never saw {unseen}.")
    if missing_count:
        people = format_people(missing_count)
        source.add_note(f"{quote_value(name)} counted as missing for {people}.")
