"""The sources of a disparity. Unlike an audit, a diagnosis needs the rows themselves."""

lazy from evenhand.diagnosis.api import diagnose
lazy from evenhand.diagnosis.result import DiagnosisResult

__all__ = ["DiagnosisResult", "diagnose"]
