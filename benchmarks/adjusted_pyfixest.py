"""Times pyfixest on the rows that adjusted.py saved, in pyfixest's own environment."""

import json
import sys
import time

import numpy as np
import pandas as pd
import pyfixest

TERMS = "female + tenure + rating | job + site"


def time_fit(fit_model):
    timings = []
    for _ in range(2):
        start = time.perf_counter(), time.process_time()
        fit = fit_model()
        timings.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return *min(timings), float(fit.coef()["female"])


def main():
    frame = pd.read_parquet(sys.argv[1])
    frame = frame.assign(female=(frame["sex"] == "Female") * 1.0, log_pay=np.log(frame["pay"]))
    amount = time_fit(lambda: pyfixest.feols(f"log_pay ~ {TERMS}", frame, vcov="hetero"))
    decision = time_fit(
        lambda: pyfixest.feglm(f"denied ~ {TERMS}", frame, family="logit", vcov="hetero")
    )
    print(json.dumps({"amount": amount, "decision": decision}))


if __name__ == "__main__":
    main()
