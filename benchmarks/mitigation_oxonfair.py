"""OxonFair with inferred groups, run in its own environment. Prints its metrics as JSON."""

import json
import sys

import numpy as np
from lightgbm import LGBMClassifier
from mitigation_data import compute_metrics, split_dataset
from oxonfair import DataDict, FairPredictor, group_metrics

train, test = split_dataset(sys.argv[1], int(sys.argv[2]))
group_names = sorted(train.groups.unique())
validation = train.take_rows(np.arange(75_000, len(train.y)))
train = train.take_rows(np.arange(75_000))
outcome_model = LGBMClassifier(n_jobs=1, verbose=-1).fit(train.X, train.y)
group_model = LGBMClassifier(n_jobs=1, verbose=-1).fit(train.X, train.groups.map(group_names.index))
validation_data = DataDict(
    validation.y, validation.X, validation.groups.map(group_names.index).to_numpy()
)
model = FairPredictor(outcome_model, validation_data, inferred_groups=group_model)
model.fit(group_metrics.accuracy, group_metrics.disparate_impact, 0.8)
print(json.dumps(compute_metrics(model.predict(DataDict(test.y, test.X)), test)))
