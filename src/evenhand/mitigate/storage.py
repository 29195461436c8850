"""The saved model: versioned JSON, which runs no code when it is loaded."""

import codecs
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from sklearn.utils.validation import check_is_fitted

from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, quote_path
from evenhand.io.atomic_write import write_atomically
from evenhand.mitigate.blend import Blend, StoredBlend, deserialize_blend, serialize_blend
from evenhand.mitigate.certificate import Certificate
from evenhand.mitigate.estimators import BuiltinEstimator
from evenhand.mitigate.model import Model
from evenhand.mitigate.scorers import Linear, Trees
from evenhand.mitigate.types import ClassLabel
from evenhand.preprocessing.encoding import Encoding
from evenhand.results.schema import VERSION

MODEL_FORMAT_VERSION = 1
_MAX_FILE_SIZE = 1_000_000_000


class _Envelope(Struct):
    kind: str
    format_version: int
    version: str = ""
    sha256: str = ""  # Of `model`, since LightGBM may crash on corrupt input.
    model: msgspec.Raw = msgspec.Raw(b"null")


class _StoredModel(Struct):
    features: list[Encoding]
    scorer: Trees | Linear | StoredBlend
    cutoff: float
    labels: tuple[ClassLabel, ClassLabel]
    method: str
    target: str | None
    attributes: list[str]
    certificate: Certificate
    monotone: dict[str, int] = {}
    medians: dict[str, float] = {}
    reason_offsets: list[float] | None = None


def save(
    model: Model | BuiltinEstimator, path: PathLike, *, input_paths: Iterable[Path] = ()
) -> Path:
    """Write a model as JSON, for `load` and `evenhand predict`.

    Args:
        model: A search's model, or a fitted FairBoostClassifier, AdversarialClassifier or
            FairLogisticRegression.
        path: The file to write, atomically.
        input_paths: Files that must not be overwritten.

    Example:
        >>> from evenhand import datasets, mitigate
        >>> loans = datasets.lending()
        >>> X = loans.select("income", "debt_ratio")
        >>> estimator = mitigate.FairLogisticRegression()
        >>> estimator = estimator.fit(X, loans["repaid"], sensitive_features=loans["group"])
        >>> mitigate.save(estimator, "model.json").name
        'model.json'
    """
    fields = dict(vars(model if isinstance(model, Model) else _convert_estimator(model)))
    if isinstance(fields["scorer"], Blend):
        fields["scorer"] = serialize_blend(fields["scorer"])
    payload = msgspec.Raw(msgspec.json.encode(_StoredModel(**fields)))
    envelope = _Envelope("model", MODEL_FORMAT_VERSION, VERSION, _compute_digest(payload), payload)
    write_atomically(Path(path), msgspec.json.encode(envelope) + b"\n", input_paths=input_paths)
    return Path(path)


def load(path: PathLike, *, trusted: Sequence[str] = ()) -> Model:
    """Load a model that `save` wrote, in this or any earlier release.

    Args:
        path: The model's file.
        trusted: The qualified names of the types in your own estimator that may be instantiated.

    Example:
        >>> from evenhand import datasets, mitigate
        >>> loans = datasets.lending()
        >>> X = loans.select("income", "debt_ratio")
        >>> estimator = mitigate.FairLogisticRegression()
        >>> estimator = estimator.fit(X, loans["repaid"], sensitive_features=loans["group"])
        >>> model = mitigate.load(mitigate.save(estimator, "model.json"))
        >>> model.certificate == estimator.certificate_
        True
    """
    envelope = _read_envelope(path)
    try:
        if envelope.sha256 != _compute_digest(envelope.model):
            raise msgspec.DecodeError("it has changed since it was saved")
        stored = msgspec.json.decode(envelope.model, type=_StoredModel)
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = f"The model {quote_path(path)} is corrupt: {error}."
        raise InputError(cause, field="model") from None
    fields = msgspec.structs.asdict(stored)
    if isinstance(stored.scorer, StoredBlend):
        fields["scorer"] = deserialize_blend(stored.scorer, stored.features, trusted)
    return Model(**fields)


def _read_envelope(path: PathLike) -> _Envelope:
    name = quote_path(path)
    try:
        content = Path(path).read_bytes() if Path(path).stat().st_size <= _MAX_FILE_SIZE else b""
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the model {name}: {reason}.", field="model") from None
    try:
        envelope = msgspec.json.decode(content.removeprefix(codecs.BOM_UTF8), type=_Envelope)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        envelope = None
    if envelope is None or envelope.kind != "model":
        raise InputError(
            f"{name} is not a complete Evenhand model.",
            hint="Give the model file that a search saved, not its report.",
            field="model",
        )
    if envelope.format_version > MODEL_FORMAT_VERSION:
        raise InputError(
            f"{name} was saved by a newer Evenhand, in format {envelope.format_version}; this "
            f"release reads formats up to {MODEL_FORMAT_VERSION}.",
            hint="Upgrade Evenhand.",
            field="model",
        )
    return envelope


def _compute_digest(payload: msgspec.Raw) -> str:
    """Hash `payload` without its whitespace, which an editor may change."""
    return hashlib.sha256(msgspec.json.format(bytes(payload), indent=-1)).hexdigest()


def _convert_estimator(estimator: object) -> Model:
    if not isinstance(estimator, BuiltinEstimator):
        raise InputError(
            f"A {type(estimator).__name__} cannot be saved in this format, which takes a search's "
            "model, FairBoostClassifier, AdversarialClassifier or FairLogisticRegression.",
            hint="Store it as you would store the estimator inside it.",
        )
    check_is_fitted(estimator)
    classes = estimator.classes_.tolist()
    favorable_index = estimator.favorable_index_
    return Model(
        features=estimator.features_,
        scorer=estimator.scorer_,
        cutoff=estimator.cutoff_,
        labels=(classes[1 - favorable_index], classes[favorable_index]),
        method=type(estimator).__name__,
        target=None,
        attributes=estimator.attributes_,
        certificate=estimator.certificate_,
        monotone=estimator.monotone_,
        medians=estimator.medians_,
        reason_offsets=estimator.reason_offsets_,
    )
