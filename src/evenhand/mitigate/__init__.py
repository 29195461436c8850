"""Less discriminatory models, with certificates that their bounds hold on new data."""

lazy from evenhand.mitigate.api import (
    AdversarialClassifier,
    FairBoostClassifier,
    FairClassifier,
    FairLogisticRegression,
    GroupThresholdClassifier,
    Model,
    load,
    relabel,
    resample,
    reweigh,
    save,
    search_alternatives,
)
lazy from evenhand.mitigate.certificate import Certificate
lazy from evenhand.mitigate.predictions import PredictionResult
lazy from evenhand.mitigate.search.result import SearchResult

__all__ = [
    "AdversarialClassifier",
    "Certificate",
    "FairBoostClassifier",
    "FairClassifier",
    "FairLogisticRegression",
    "GroupThresholdClassifier",
    "Model",
    "PredictionResult",
    "SearchResult",
    "load",
    "relabel",
    "resample",
    "reweigh",
    "save",
    "search_alternatives",
]
