"""A fair-lending review of made-up car loans whose applicants' race was never recorded."""

import polars as pl

import evenhand

# For real people, give the paths of the published tables. docs/bisg.md says where they are.
surnames, areas = evenhand.datasets.bisg_tables()
loans = evenhand.compute_bisg(
    evenhand.datasets.auto_loans(),
    surname="surname",
    geography="zip",
    surname_table=surnames,
    geography_table=areas,
)
# Each of the smallest groups is too small to certify a model on, so they are combined.
loans = loans.with_columns(p_other=pl.col("p_api") + pl.col("p_aian") + pl.col("p_multiracial"))
races = {"White": "p_white", "Black": "p_black", "Hispanic": "p_hispanic", "Other": "p_other"}
criteria = ["credit_score", "debt_to_income", "history_years"]

denials = evenhand.audit(
    loans, probabilities=races, decision="decision", adverse="Denied", controls=criteria
)
prices = evenhand.audit(
    loans.filter(decision="Approved"),
    probabilities=races,
    amount="apr",
    higher_is="adverse",
    controls=criteria,
)
for name, result in {"denials": denials, "prices": prices}.items():
    result.save(f"{name}.html")
    result.save(f"{name}.json")
    for finding in result.findings:
        print(finding.text, end="\n\n")

# The criteria account for the Hispanic gap, but a model could lean on them less.
search = evenhand.mitigate.search_alternatives(
    loans, target="repaid", favorable=1, probabilities=races, features=criteria
)
search.save("alternative.html")
search.save("alternative.json")
print(search)

decisions = search.model.apply(evenhand.datasets.auto_loans(n=200, seed=1), reasons=2)
decisions.save("decisions.csv")
print(decisions.to_polars().filter(~pl.col("favorable")).select("^reason_._text$").head())
