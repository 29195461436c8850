import fastexcel
import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand import InputError, audit_pay
from evenhand.cli import main

STAFF = evenhand.datasets.pay()
KEYWORDS = {"pay": "salary", "fte": "fte", "controls": ["grade", "tenure_years", "department"]}


def apply_adjustments(result):
    raises = result.adjustments().select("employee_id", "adjustment")
    frame = STAFF.join(raises, on="employee_id", how="left")
    return frame.with_columns(pl.col("salary") + pl.col("adjustment").fill_null(0))


@pytest.mark.parametrize("options", [{}, {"budget": 300_000}, {"by": "department"}])
def test_adjustments_give_the_promised_gap_and_cost(options):
    result = audit_pay(STAFF, "sex", **KEYWORDS, **options)
    adjustments = result.adjustments()
    raised = apply_adjustments(result)
    repeated = audit_pay(raised, "sex", **KEYWORDS, **options)
    promised = result.remediation.gaps[0].after.value
    assert repeated.adjusted[0].relative_gap.value == pytest.approx(promised, abs=1e-9)
    assert raised["salary"].sum() - STAFF["salary"].sum() == pytest.approx(result.remediation.cost)
    assert adjustments["adjustment"].min() >= 0
    assert (adjustments["new_pay"] <= adjustments["expected_pay"] + 0.01).all()
    assert set(adjustments["sex"]) == {"Female"}
    if "budget" not in options:
        assert promised == pytest.approx(0, abs=1e-5)
        assert repeated.verdict == "within_threshold"


def test_budget_closes_more_than_proportional_raises():
    full = audit_pay(STAFF, "sex", **KEYWORDS).remediation
    limited = audit_pay(STAFF, "sex", **KEYWORDS, budget=full.cost / 4).remediation
    assert full.cost / 4 - 10 < limited.cost <= full.cost / 4
    assert limited.gaps[0].after.value > 0.7 * full.gaps[0].before


def test_raw_indicators_match_polars():
    result = audit_pay(STAFF, "sex", **KEYWORDS, bonus="bonus")
    rate = pl.col("salary") / pl.col("fte")
    bonus = pl.col("bonus")
    women, men = (
        STAFF.filter(sex=sex).select(
            a=rate.mean(), b=rate.median(), c=bonus.filter(bonus > 0).mean()
        )
        for sex in ("Female", "Male")
    )
    (gap,) = result.raw
    assert (gap.mean_gap, gap.median_gap, gap.mean_bonus_gap) == pytest.approx(
        (women / men - 1).row(0)
    )
    lowest = STAFF.sort(rate).head(500)
    assert result.quartiles[0].shares[0] == pytest.approx(
        (lowest["sex"] == "Female").mean(), abs=0.004
    )


def test_quartiles_split_ties_in_proportion():
    frame = pl.DataFrame({"sex": ["F"] * 30 + ["M"] * 90, "pay": 10})
    result = audit_pay(frame, "sex", pay="pay")
    assert result.quartiles[0].shares == pytest.approx([0.25] * 4)


@pytest.mark.parametrize(("jurisdiction", "expected"), [("uk", 0.1), ("eu", 0.25)])
def test_statement_is_against_men_and_hides_small_cells(jurisdiction, expected):
    frame = pl.DataFrame(
        {
            "sex": np.repeat(["Female", "Male"], 20),
            "pay": np.repeat([90, 100], 20),
            "bonus": np.repeat([0, 20], 20),
            "job": np.repeat(["A", "B", "A", "B"], [18, 2, 10, 10]),
        }
    )
    result = audit_pay(frame, "sex", pay="pay", bonus="bonus", by="job", statement=jurisdiction)
    assert result.record.statement.mean_pay_gap == pytest.approx(expected)
    assert f"Mean gender pay gap: {expected:.1%}" in str(result)
    assert [gap.mean_gap is None for gap in result.record.categories] == [False, True]
    assert "compliant" not in result.to_bytes(".md").decode().lower()


def test_command_keeps_rows_out_of_the_record(tmp_path):
    STAFF.write_csv(tmp_path / "staff.csv")
    options = "--group sex --pay salary --fte fte --control grade --adjustments"
    record_path = tmp_path / "pay.json"
    arguments = [*options.split(), str(tmp_path / "raises.xlsx"), "--out", str(record_path)]
    assert main(["pay", str(tmp_path / "staff.csv"), *arguments]) == 0
    loaded = evenhand.load(record_path)
    sheet = fastexcel.read_excel(tmp_path / "raises.xlsx").load_sheet(0).to_polars()
    assert sheet["adjustment"].sum() == pytest.approx(loaded.remediation.cost)
    assert sheet["employee_id"][0] not in record_path.read_text()
    assert loaded.to_polars()["adjusted_gap"][0] < 0
    with pytest.raises(InputError, match="no person's row"):
        loaded.adjustments()


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"pay": None}, "pay"),
        ({"hours": "tenure_years"}, "hours"),
        ({"fte": "tenure_years"}, "fte"),
        ({"controls": ["salary"]}, "pay"),
        ({"controls": [], "budget": 5}, "budget"),
        ({"statement": "eu"}, "statement"),
        ({"period": "soon"}, "period"),
    ],
)
def test_audit_pay_rejects_bad_settings(options, field):
    with pytest.raises(InputError) as error:
        audit_pay(STAFF, "race", **KEYWORDS | options)
    assert error.value.field == field


def test_statement_holds_only_its_indicators_in_every_format(tmp_path):
    result = audit_pay(STAFF, "sex", **KEYWORDS, bonus="bonus", by="department", statement="eu")
    stored = result.to_dict()
    assert stored.keys() == {"format_version", "version", "input", "kind", "settings", "indicators"}
    loaded = evenhand.load(result.save(tmp_path / "statement.json"))
    assert loaded.to_dict() == stored
    assert loaded.to_bytes(".md") == result.to_bytes(".md")
    assert result.to_polars().columns == ["indicator", "category", "value"]
    for text in (result.to_json(), str(result), result.to_bytes(".html").decode()):
        assert "tenure_years" not in text
        assert '"n"' not in text
    with pytest.raises(evenhand.GateError, match="holds no verdict"):
        loaded.check()
    with pytest.raises(InputError, match="holds no verdict"):
        evenhand.build_model_card([loaded])


@pytest.mark.parametrize("unpaid", [0, None])
def test_uk_statement_counts_unpaid_employees_in_the_bonus_figures_alone(unpaid):
    frame = pl.DataFrame(
        {
            "sex": ["Female"] * 20 + ["Male"] * 20,
            "pay": [unpaid] * 10 + [18] * 10 + [20] * 20,
            "bonus": [100] * 10 + [300] * 5 + [0] * 5 + [500] * 20,
        }
    )
    statement = audit_pay(frame, "sex", pay="pay", bonus="bonus", statement="uk").record.statement
    assert statement.mean_pay_gap == pytest.approx(0.1)
    assert statement.mean_bonus_gap == pytest.approx(1 - (1000 + 1500) / 15 / 500)
    assert (statement.women_bonus_share, statement.men_bonus_share) == (0.75, 1)
    assert statement.quartiles[0].shares[0] == 1


def test_indicators_count_people_and_not_their_rows():
    department = pl.when(pl.int_range(pl.len()) < 6).then(pl.lit("Legal")).otherwise("department")
    frame = STAFF.with_columns(department=department)
    expected = audit_pay(frame, "sex", **KEYWORDS, by="department")
    repeated = pl.concat([frame, *[frame.head(700)] * 11])
    result = audit_pay(repeated, "sex", **KEYWORDS, by="department")
    assert result.raw[0].n == expected.raw[0].n
    assert result.raw[0].mean_gap == pytest.approx(expected.raw[0].mean_gap)
    assert [gap.mean_gap for gap in result.record.categories if gap.segment == "Legal"] == [None]
    raised = result.adjustments().filter(pl.col("adjustment") > 0)
    assert result.remediation.raised == raised["employee_id"].n_unique()


def convert_to_hourly(row_count):
    is_hourly = pl.int_range(pl.len()) < row_count
    return STAFF.with_columns(pl.col("salary") / pl.when(is_hourly).then(2080).otherwise(1))


@pytest.mark.parametrize("row_count", [200, 1800])
def test_audit_pay_rejects_hourly_rates_mixed_with_salaries(row_count):
    with pytest.raises(InputError, match="mixes units"):
        audit_pay(convert_to_hourly(row_count), "sex", **KEYWORDS)


def test_audit_pay_leaves_out_and_counts_token_pay():
    result = audit_pay(convert_to_hourly(3), "sex", **KEYWORDS)
    expected = audit_pay(STAFF[3:], "sex", **KEYWORDS)
    assert result.adjusted[0].coefficient == pytest.approx(expected.adjusted[0].coefficient)
    assert result.record.rows.excluded == {"pay under a hundredth of the median": 3}
    assert "by group" in result.record.notes[0]


def test_audit_pay_says_when_working_time_is_ignored_or_applied_twice():
    ignored = audit_pay(STAFF, "sex", **KEYWORDS | {"fte": None})
    assert "count part-time work as lower pay" in ignored.build_document().summary
    full_time = STAFF.with_columns(pl.col("salary") / pl.col("fte"))
    assert "dividing it again" in audit_pay(full_time, "sex", **KEYWORDS).build_document().summary
    assert not audit_pay(full_time, "sex", **KEYWORDS | {"fte": None}).record.blockers


def make_payroll(row_count=4000):
    """Pay is fair, and is a full-time rate. `draw` is uniform, for selecting rows."""
    rng = np.random.default_rng(1)
    grade = rng.integers(1, 8, row_count)
    return pl.DataFrame(
        {
            "sex": rng.choice(["Female", "Male"], row_count),
            "grade": grade,
            "site": rng.choice(list("ABCDEFGH"), row_count),
            "draw": rng.random(row_count),
            "pay": 30_000 * np.exp(0.15 * grade + rng.normal(0, 0.08, row_count)),
        }
    )


@pytest.mark.parametrize("grades", [[1, 2], [6, 7]])
@pytest.mark.parametrize("is_prorated", [True, False])
@pytest.mark.parametrize("fte", ["fte", None])
def test_working_time_check_allows_for_the_grades_of_part_timers(grades, is_prorated, fte):
    is_part_time = pl.col("grade").is_in(grades) & (pl.col("draw") < 0.5)
    frame = make_payroll().with_columns(fte=1 - 0.4 * is_part_time)
    if is_prorated:
        frame = frame.with_columns(pl.col("pay") * pl.col("fte"))
    result = audit_pay(frame, "sex", pay="pay", fte=fte, controls=["grade"])
    assert bool(result.record.blockers) == (is_prorated != bool(fte))


def test_statement_warns_of_working_time_applied_twice():
    full_time = STAFF.with_columns(pl.col("salary") / pl.col("fte"))
    assert "dividing it again" in str(audit_pay(full_time, "sex", **KEYWORDS, statement="eu"))
    assert not audit_pay(STAFF, "sex", **KEYWORDS, statement="eu").record.statement.warnings


@pytest.mark.parametrize(("women_share", "men_share"), [(0.001, 0.8), (0.5, 0.998)])
def test_bonus_gap_is_reported_where_a_share_is_hidden(women_share, men_share):
    share = pl.when(sex="Female").then(women_share).otherwise(men_share)
    frame = make_payroll().with_columns(bonus=3000 * (pl.col("draw") < share))
    result = audit_pay(frame, "sex", pay="pay", bonus="bonus", controls=["grade"])
    assert None in (result.raw[0].bonus_share, result.raw[0].reference_bonus_share)
    assert "bonuses differ" in result.build_document().verdict.text
    assert result.list_gate_failures("inconclusive")


@pytest.mark.parametrize(
    ("unpaid_share", "expected"),
    [
        (pl.lit(0.03), "within_threshold"),
        (0.018 * (pl.col("sex") == "Female"), "inconclusive"),
        (0.3 * (pl.col("sex") + pl.col("site")).is_in(["FemaleA", "MaleB"]), "inconclusive"),
    ],
)
def test_zero_pay_prevents_a_pass_only_where_it_falls_on_one_group(unpaid_share, expected):
    frame = make_payroll().with_columns(pl.col("pay") * (pl.col("draw") >= unpaid_share))
    assert audit_pay(frame, "sex", pay="pay", controls=["grade"], by="site").verdict == expected
    keywords = {"amount": "pay", "higher_is": "favorable", "strata": "site"}
    assert evenhand.audit(frame, "sex", **keywords, controls=["grade"]).verdict == expected


def test_raises_close_the_gap_beside_executives_with_no_grade():
    is_female = pl.col("sex") == "Female"
    frame = make_payroll().with_columns(pl.col("pay") * (1 - 0.03 * is_female))
    expected = audit_pay(frame, "sex", pay="pay", controls=["grade"]).remediation.cost
    is_executive = ~is_female & (pl.col("draw") < 0.02)
    frame = frame.with_columns(pl.col("pay") * (1 + 5 * is_executive))
    result = audit_pay(frame, "sex", pay="pay", controls=["grade"])
    assert result.remediation.cost == pytest.approx(expected, rel=0.05)
    assert "as executives may" in result.to_bytes(".md").decode().split("Closing the gap")[0]
    raises = result.adjustments()
    pay = frame["pay"].scatter(raises["row"] - 1, raises["new_pay"])
    repeated = audit_pay(frame.with_columns(pay), "sex", pay="pay", controls=["grade"])
    assert repeated.adjusted[0].relative_gap.value == pytest.approx(0, abs=1e-5)


def test_audit_pay_takes_job_titles_that_few_people_share():
    titles = np.random.default_rng(0).integers(0, 1500, STAFF.height)
    frame = STAFF.with_columns(title="T" + pl.Series(titles).cast(pl.String))
    result = audit_pay(frame, "sex", **KEYWORDS | {"controls": ["grade", "title"]})
    assert result.record.adjustment.models[0].level_counts["title"] == len(set(titles))
    with pytest.raises(InputError, match="looks like an ID"):
        audit_pay(frame, "sex", **KEYWORDS | {"controls": ["employee_id"]})


def test_raises_close_the_gaps_of_two_attributes_together():
    is_older = np.random.default_rng(7).random(STAFF.height) < 0.4
    frame = STAFF.with_columns(
        pl.col("salary") * pl.Series(1 - 0.04 * is_older),
        cohort=np.where(is_older, "Older", "Younger"),
    )
    gaps = audit_pay(frame, ["sex", "cohort"], **KEYWORDS).remediation.gaps
    assert [gap.after.value for gap in gaps] == pytest.approx([0, 0], abs=2e-4)


def test_banner_reports_both_gaps_the_location_and_the_cost_in_three_statements():
    result = audit_pay(STAFF, "sex", **KEYWORDS, bonus="bonus", by="department", budget=300_000)
    gaps, location, cost = result.build_document().summary.split(". ")
    assert "(the raw gap)" in gaps
    assert "(the adjusted gap)" in gaps
    assert f"in {result.findings[1].segment} (" in location
    assert f"{result.remediation.full_cost:,.0f}" in cost
    assert "budget of 300,000 leaves Female" in cost
    assert f"Female ({-result.raw[0].mean_bonus_gap:.1%} lower on average)" in " ".join(
        str(result).split()
    )


def test_audit_pay_does_not_pass_pay_that_is_withheld_for_one_group():
    is_withheld = (pl.col("sex") == "Female") & (pl.int_range(pl.len()) % 5 == 0)
    salary = pl.when(is_withheld).then(pl.lit("withheld")).otherwise(pl.col("salary").cast(str))
    frame = STAFF.with_columns(salary=salary)
    result = audit_pay(frame, "sex", **KEYWORDS, unknown={"salary": ["withheld"]})
    assert result.record.rows.used == frame.filter(pl.col("salary") != "withheld").height
    assert "more often for Female" in result.record.blockers[0]


def test_audit_pay_says_that_one_group_cannot_be_compared():
    result = audit_pay(STAFF.filter(sex="Male"), "sex", **KEYWORDS)
    assert "there are not two groups" in result.build_document().summary


@pytest.mark.parametrize("statement", [None, "uk"])
def test_period_dates_the_report_and_the_record(statement):
    result = audit_pay(STAFF, "sex", **KEYWORDS, period=2026, statement=statement)
    assert ("Period", "2026") in result.build_document().details
    assert result.to_dict()["settings"]["period"] == "2026"


def test_fte_in_percent_equals_shares_unless_they_are_mixed():
    percent = (pl.col("fte") * 100).round()
    result = audit_pay(STAFF.with_columns(percent), "sex", **KEYWORDS)
    assert result.record.adjusted == audit_pay(STAFF, "sex", **KEYWORDS).record.adjusted
    mixed = STAFF.with_columns(pl.col("fte").replace(1, 100))
    with pytest.raises(InputError, match=r"from 0\.6 to 100"):
        audit_pay(mixed, "sex", **KEYWORDS)
