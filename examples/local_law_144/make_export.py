"""Write synthetic applications, formatted like an applicant tracker's export saved by Excel."""

import random
from pathlib import Path

import evenhand

SEX_LABELS = {"Female": ["Female", "F", "female "], "Male": ["Male", "M"]}
RACE_LABELS = {
    "White": ["White", "Caucasian"],
    "Black": ["Black", "African American"],
    "Asian": ["Asian"],
    "Hispanic": ["White", "", "Two or more races"],  # It has its own column.
}
STATUS_LABELS = {"Advance": "Moved forward", "Reject": "Not selected"}

rng = random.Random(0)
lines = ["Store manager applications – 2026", "", "ID;Gender;Race;Hispanic?;Résumé screen"]
for person in evenhand.datasets.hiring().iter_rows(named=True):
    sex = rng.choice(SEX_LABELS[person["sex"]])
    race = rng.choice(RACE_LABELS[person["race"]])
    hispanic = "Yes" if person["race"] == "Hispanic" else "No"
    if rng.random() < 0.06:
        sex = race = hispanic = "Decline to self-identify"
    elif rng.random() < 0.004:
        race = "Native Hawaiian"
    status = "Withdrew" if rng.random() < 0.03 else STATUS_LABELS[person["model_decision"]]
    lines.append(";".join([person["applicant_id"], sex, race, hispanic, status]))
lines.append("Total;4000;;;")
Path("export.csv").write_text("\n".join(lines), encoding="cp1252", newline="\r\n")
