import pytest

from evenhand import InputError
from evenhand.mitigate import FairBoostClassifier


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"boosting": "dart"}, "not be the one certified"),
        ({"boosting_type": "rf"}, "not be the one certified"),
        ({"objective": "regression"}, "supplies the loss"),
        ({"scale_pos_weight": 3}, "with sample_weight"),
        ({"linear_tree": True}, "linear trees"),
        ({"n_estimators": 9}, "n_estimators sets"),
        ({"num_leafs": 9}, "Did you mean 'num_leaf"),
    ],
)
def test_fit_rejects_params_that_would_not_work(sample, params, message):
    with pytest.raises(InputError, match=message):
        sample.fit(FairBoostClassifier(lightgbm_params=params))


def test_fit_treats_alias_as_main_name(sample):
    def compute_scores(**params):
        model = sample.fit(FairBoostClassifier(n_estimators=12, lightgbm_params=params))
        return model.decision_function(sample.X).tolist()

    expected = compute_scores(min_data_in_leaf=300)
    assert compute_scores(min_child_samples=300, objective="binary") == expected != compute_scores()
