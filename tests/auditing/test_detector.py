import numpy as np
import pandas as pd
import pytest

from evenhand import BiasDetector, InputError

FEATURES = pd.DataFrame({"race": ["White"] * 80 + ["Black"] * 40, "site": [1, 2] * 60})
Y_PRED = np.array([1] * 48 + [0] * 32 + [1] * 12 + [0] * 28)
Y_TRUE = np.array([1, 1, 0] * 40)
ACCURACY = (Y_TRUE == Y_PRED).mean()


@pytest.fixture(scope="module")
def detector():
    return BiasDetector(Y_TRUE, Y_PRED, FEATURES)


def test_disparate_impact_ratio_is_keyed_by_the_original_values(detector):
    expected = {
        "selection_rate": 0.3,
        "n_candidates": 40,
        "n_selected": 12,
        "di_ratio": 0.5,
        "passes_four_fifths": False,
        "verdict": "disparity",
    }
    assert detector.disparate_impact_ratio("race")["Black"].items() >= expected.items()
    assert set(detector.disparate_impact_ratio("site")) == {1, 2}


def test_metric_frame_analysis_has_a_row_per_group(detector):
    frame = detector.metric_frame_analysis("race")
    assert list(frame) == ["accuracy", "precision", "recall", "selection_rate", "count"]
    assert frame.loc["Black", "precision"] == pytest.approx(Y_TRUE[80:92].mean())


def test_full_audit_summarizes_the_findings(detector):
    audit = detector.full_audit()
    assert (audit["n_samples"], audit["overall_selection_rate"]) == (120, 0.5)
    assert audit["has_disparate_impact"] is True
    assert audit["overall_accuracy"] == pytest.approx(ACCURACY)
    assert (audit["findings"][0]["group"], audit["findings"][0]["severity"]) == ("Black", "HIGH")


def test_bias_detector_reports_and_plots_without_writing_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detector = BiasDetector(Y_TRUE, Y_PRED, FEATURES)
    assert "1 is taken as favourable" in detector.generate_report()
    assert detector.plot_prediction_rates("race").axes
    assert not list(tmp_path.iterdir())


def test_bias_detector_requires_a_side_for_text_labels():
    y_true, y_pred = (np.where(values, "Flag", "Clear") for values in (Y_TRUE, Y_PRED))
    with pytest.raises(InputError, match=r"y_pred.*favorable") as error:
        BiasDetector(y_true, y_pred, FEATURES)
    assert error.value.field == "favorable"
    detector = BiasDetector(y_true, y_pred, FEATURES, adverse="Flag")
    assert detector.disparate_impact_ratio("race")["White"]["di_ratio"] == pytest.approx(0.4 / 0.7)
    assert detector.full_audit()["overall_accuracy"] == pytest.approx(ACCURACY)


def test_bias_detector_rejects_misaligned_inputs():
    with pytest.raises(InputError, match="119"):
        BiasDetector(Y_TRUE[1:], Y_PRED, FEATURES)
    with pytest.raises(InputError, match="index"):
        BiasDetector(Y_TRUE, pd.Series(Y_PRED)[::-1], FEATURES)


def test_disparate_impact_ratio_suggests_a_column():
    with pytest.raises(InputError, match="Did you mean 'race'"):
        BiasDetector(None, Y_PRED, FEATURES).disparate_impact_ratio("rce")
