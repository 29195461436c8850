"""Find, explain and fix bias in decisions about people."""

# Imports are lazy, so that an audit never waits for scikit-learn.
from evenhand.exceptions import GateError, InputError
lazy from evenhand import datasets, mitigate
lazy from evenhand.auditing.api import audit
lazy from evenhand.auditing.detector import BiasDetector
lazy from evenhand.auditing.result import AuditResult
lazy from evenhand.bisg.api import compute_bisg
lazy from evenhand.counterfactual.api import analyze_counterfactual_log, run_counterfactual_test
lazy from evenhand.counterfactual.result import CounterfactualResult
lazy from evenhand.diagnosis.api import diagnose
lazy from evenhand.diagnosis.result import DiagnosisResult
lazy from evenhand.local_law_144.api import ll144
lazy from evenhand.local_law_144.result import LocalLaw144Result
lazy from evenhand.mitigate.predictions import PredictionResult
lazy from evenhand.mitigate.search.result import SearchResult
lazy from evenhand.model_card.api import build_model_card
lazy from evenhand.model_card.result import ModelCardResult
lazy from evenhand.monitoring.api import monitor
lazy from evenhand.monitoring.result import MonitorResult
lazy from evenhand.pay.api import audit_pay
lazy from evenhand.pay.result import PayResult
lazy from evenhand.records import load
lazy from evenhand.reporting.result import Result
lazy from evenhand.results.schema import VERSION as __version__
lazy from evenhand.results.schema import Finding
lazy from evenhand.verification.api import verify
lazy from evenhand.verification.result import VerifyResult

__all__ = [
    "AuditResult",
    "BiasDetector",
    "CounterfactualResult",
    "DiagnosisResult",
    "Finding",
    "GateError",
    "InputError",
    "LocalLaw144Result",
    "ModelCardResult",
    "MonitorResult",
    "PayResult",
    "PredictionResult",
    "Result",
    "SearchResult",
    "VerifyResult",
    "__version__",
    "analyze_counterfactual_log",
    "audit",
    "audit_pay",
    "build_model_card",
    "compute_bisg",
    "datasets",
    "diagnose",
    "ll144",
    "load",
    "mitigate",
    "monitor",
    "run_counterfactual_test",
    "verify",
]
