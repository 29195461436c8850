import numpy as np
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand import InputError
from evenhand.mitigate import FairClassifier, GroupThresholdClassifier
from tests.mitigate.datasets import compute_ratio, make_sample

TRAIN = make_sample(3_000)
TEST = make_sample(10_000, seed=1)


@pytest.mark.parametrize(
    "estimator",
    [
        VotingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], voting="soft"),
        GridSearchCV(LogisticRegression(), {"fit_intercept": [True]}, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), GaussianNB()), {}, cv=2),
    ],
)
def test_fair_classifier_passes_weights_through_meta_estimators(estimator):
    model = TRAIN.fit(FairClassifier(estimator, monotone=None))
    assert compute_ratio(model.predict(TEST.X), TEST.groups) > 0.78


def test_fair_classifier_stops_where_its_blend_would_reverse_a_direction():
    model = TRAIN.fit(FairClassifier(GaussianNB()))
    assert model.monotone_["savings"] == 1
    assert 0.65 < compute_ratio(model.predict(TEST.X), TEST.groups) < 0.8
    assert not model.certificate_.met


def test_fair_classifier_rejects_ensemble_with_member_that_takes_no_weights():
    estimator = VotingClassifier([("a", GaussianNB()), ("b", KNeighborsClassifier())])
    with pytest.raises(InputError, match="VotingClassifier takes no sample_weight"):
        TRAIN.fit(FairClassifier(estimator))


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), ("bad", "good")])
def test_class_weight_applies_to_the_users_label(labels):
    def predict_favorable(unfavorable, favorable):
        estimator = LogisticRegression(class_weight={unfavorable: 4, favorable: 1})
        sample = TRAIN._replace(y=np.where(TRAIN.y, favorable, unfavorable))
        model = sample.fit(GroupThresholdClassifier(estimator, favorable=favorable, cv=2))
        return model.estimator_.predict(TEST.X) == favorable

    expected = predict_favorable(0, 1)
    assert expected.mean() < 0.4
    assert np.mean(predict_favorable(*labels) == expected) > 0.99
