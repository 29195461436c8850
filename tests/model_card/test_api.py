import datetime
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

import evenhand
from evenhand import GateError, InputError, build_model_card
from evenhand.cli import main
from evenhand.periods import Period
from tests.counterfactual.models import make_model, run_test
from tests.helpers import HIRED, audit_counts, make_applicants
from tests.local_law_144.helpers import LARGE_GROUPS, run_ll144_on_counts

TODAY = datetime.date.today()
BIASED = {"White": (600, 1000), "Black": (300, 1000)}
FAIR = {"White": (600, 1000), "Black": (600, 1000)}
STORED_RECORDS = Path(__file__).parents[1] / "storage" / "format_1" / "records"


def get_month(months_ago):
    return Period("month", Period.from_date(TODAY, "month").ordinal - months_ago).label


def make_audit(counts, months_ago=1, system="Screening", **settings):
    report = {"system": system} | settings.pop("report", {})
    period = None if months_ago is None else get_month(months_ago)
    return audit_counts(counts, period=period, report=report, **settings)


def make_acceptance(days, size=0.5):
    terms = {"attributes": "race", "group": "Black", "reason": "Retraining.", "approver": "Counsel"}
    return terms | {"size": size, "expires": TODAY + datetime.timedelta(days)}


def get_markdown(result):
    return result.to_bytes(".md").decode()


def list_blocking_gaps(card):
    return [gap.kind for gap in card.systems[0].gaps if gap.prevents_pass]


def test_card_lists_what_is_missing_and_a_pass_is_amber():
    card = build_model_card(make_audit(FAIR))
    card.check()
    assert card.build_document().verdict == (
        "Within the threshold, with evidence missing",
        "unsure",
    )
    text = get_markdown(card)
    for part in ("no search", "no monitoring", "no check", "Purpose: **\\[Not provided"):
        assert part in text
    assert text.count("Signature:") == 3


@pytest.mark.parametrize(
    ("months_ago", "expected"),
    [(0, []), (11, []), (14, ["stale"]), (None, ["missing"]), (-2, ["failed"])],
)
def test_stale_undated_or_future_audit_is_never_a_pass(months_ago, expected):
    card = build_model_card(make_audit(FAIR, months_ago))
    assert list_blocking_gaps(card) == expected
    assert card.verdict == ("inconclusive" if expected else "within_threshold")
    assert bool(card.list_gate_failures("inconclusive")) == bool(expected)


def test_audit_date_does_not_make_old_data_current():
    assert build_model_card(make_audit(FAIR, None), audit_date=TODAY).verdict == "within_threshold"
    assert build_model_card(make_audit(FAIR, 14), audit_date=TODAY).verdict == "inconclusive"


def test_inconclusive_audit_is_not_a_pass():
    card = build_model_card([make_audit(FAIR), make_audit({"A": (3, 9), "B": (2, 9)})])
    assert card.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("months_ago", "settings", "expected"),
    [
        (1, {}, "within_threshold"),
        (1, {"threshold": 0.7}, "disparity"),
        (5, {}, "disparity"),
        (None, {}, "disparity"),
        (-2, {}, "disparity"),
    ],
)
def test_only_a_later_audit_with_equal_settings_supersedes(months_ago, settings, expected):
    audits = [make_audit(BIASED, 3), make_audit(FAIR, months_ago, **settings)]
    assert build_model_card(audits).verdict == build_model_card(audits[::-1]).verdict == expected


@pytest.mark.parametrize(("months_ago", "expected"), [(1, []), (6, ["stale"])])
def test_monitoring_that_has_stopped_is_stale(tmp_path, months_ago, expected):
    paths = [make_audit(FAIR, months_ago + n).save(tmp_path / f"{n}.json") for n in range(3)]
    card = build_model_card([paths[0], evenhand.monitor(paths)])
    assert list_blocking_gaps(card) == expected


@pytest.mark.parametrize(("counts", "expected"), [(FAIR, []), (BIASED, ["failed"])])
def test_failed_verification_prevents_a_pass(tmp_path, counts, expected):
    make_applicants(FAIR).write_csv(data := tmp_path / "hires.csv")
    path = evenhand.audit(data, "race", **HIRED, period=get_month(1)).save(tmp_path / "audit.json")
    make_applicants(counts).write_csv(data)
    card = build_model_card([path, evenhand.verify(path, data)])
    assert list_blocking_gaps(card) == expected
    assert "no check" not in get_markdown(card)


@pytest.mark.parametrize(
    ("days", "size", "tag", "passes"),
    [
        (90, 0.5, "IN FORCE", True),
        (30, 0.5, "EXPIRING", True),
        (-1, 0.5, "NOT COVERED", False),
        (90, 0.6, "NOT COVERED", False),
    ],
)
def test_accepted_risk_shows_its_state(days, size, tag, passes):
    card = build_model_card(make_audit(BIASED), accept=make_acceptance(days, size))
    assert card.verdict == "disparity" and f"**{tag}**" in get_markdown(card)
    assert (not card.list_gate_failures("disparity")) == passes


def test_several_systems_open_with_one_table_and_keep_their_own_details():
    audits = [
        make_audit(FAIR, system="Promotion", report={"legend": "Privileged"}),
        make_audit(BIASED, report={"owner": "Talent"}, accept=make_acceptance(10)),
    ]
    card = build_model_card(audits, report={"system": "promotion", "owner": "People"})
    document = card.build_document()
    first, second = document.sections[0].blocks[0].rows
    assert (first[0], first[1].text, first[2]) == ("Screening", "disparity", "Talent")
    assert first[4] == f"Black (impact ratio): {TODAY + datetime.timedelta(10)}"
    assert (second[2], second[4], document.legend) == ("People", "none", "Privileged")
    assert card.to_polars()["expiring_acceptances"].to_list() == [1, 0]


@pytest.mark.parametrize(
    ("systems", "report", "expected"),
    [
        ([], {}, "is empty"),
        (["A", "B", None], {}, "names no system"),
        (["A", "B"], {"purpose": "Hiring"}, "describe one"),
        (["A"], {"system": "B"}, "records are of 'A'"),
    ],
)
def test_ambiguous_input_is_rejected(systems, report, expected):
    with pytest.raises(InputError, match=expected):
        build_model_card([make_audit(FAIR, system=name) for name in systems], report=report)


def test_annex_iv_has_nine_points_and_invents_none():
    document = build_model_card(make_audit(BIASED), template="annex-iv").build_document()
    points = {item.title[0]: item for item in document.sections if item.title[0].isdigit()}
    assert list(points) == list("123456789")
    for number in "46789":
        assert {value for block in points[number].blocks for _, value in block.items} == {None}


def test_card_takes_every_stored_record_and_passes_none_of_them():
    paths = sorted(STORED_RECORDS.glob("*.json"))
    kinds = set()
    for path in paths:
        card = build_model_card(path)
        kinds.add(kind := card.systems[0].evidence[0].kind)
        assert card.verdict != "within_threshold"
        assert ("from Evenhand 0.1.0" in get_markdown(card)) == (kind not in ("predict", "verify"))
    assert kinds == {"audit", "ll144", "diagnosis", "mitigate", "monitor", "predict", "verify"}


def test_command_saves_a_card_that_reopens_and_gates(tmp_path):
    path = str(make_audit(BIASED).save(tmp_path / "audit.json"))
    output_path = tmp_path / "card.json"
    assert (
        main(["model-card", path, path, "--out", str(output_path), "--fail-on", "disparity"]) == 1
    )
    card = evenhand.load(output_path)
    assert card.record == build_model_card(path, fail_on="disparity").record
    with pytest.raises(GateError, match=r"audit\.json: Black"):
        card.check()
    assert main(["model-card", path, "--out", path]) == 2
    assert main(["model-card", str(output_path)]) == 2


@pytest.mark.parametrize(
    ("measure", "expected"),
    [(None, "within_threshold"), ("proxy", "inconclusive"), ("impact_ratio", "disparity")],
)
def test_diagnosis_yields_a_disparity_only_for_a_gap_in_decisions(measure, expected):
    diagnosis = evenhand.load(STORED_RECORDS / "diagnose.json")
    findings = [replace(diagnosis.findings[0], measure=measure)] if measure else []
    diagnosis.record = replace(diagnosis.record, findings=findings)
    card = build_model_card([make_audit(FAIR, system=None), diagnosis])
    assert card.verdict == expected
    assert bool(card.list_gate_failures("inconclusive")) == bool(measure)
    assert bool(card.list_gate_failures("disparity")) == (expected == "disparity")


def test_card_yields_the_verdict_that_the_local_law_144_summary_omits():
    result = run_ll144_on_counts(*LARGE_GROUPS, ("F", "Black", 100, 1000), audit_date=TODAY)
    card = build_model_card(result)
    assert card.systems[0].evidence[0].headline == "Disparity found"
    assert (card.verdict, card.systems[0].last_audit) == ("disparity", TODAY)


def test_card_of_a_pay_audit_asks_for_no_search_or_monitoring():
    payroll = {"sex": ["F", "M"] * 50, "salary": [40_000 + 9000 * (n % 2) + n for n in range(100)]}
    result = evenhand.audit_pay(pl.DataFrame(payroll), "sex", pay="salary")
    card = build_model_card(result)
    assert card.findings == result.findings != []
    assert "evenhand monitor" not in get_markdown(card)


def test_counterfactual_finding_is_shown_and_accepted_up_to_its_size(tmp_path):
    def score_texts(texts):
        return [int(text.split()[-1]) - 20 * text.startswith("B") for text in texts]

    names = {group: [f"{group}{letter}" for letter in "aeiouy"] for group in "AB"}
    documents = [f"{{name}} scored {number}" for number in range(30)]
    result = evenhand.run_counterfactual_test(
        score_texts, documents, names=names, higher_is="favorable"
    )
    path = result.save(tmp_path / "swap.json")
    card = build_model_card(path, audit_date=TODAY)
    (finding,) = card.findings
    assert card.verdict == "disparity" and "no audit of real decisions" in get_markdown(card)
    scope = {key: getattr(finding, key) for key in ("attributes", "group", "measure")}
    for size, failure_count in ((20, 0), (19, 1)):
        accepted = build_model_card(path, accept=make_acceptance(90, size) | scope)
        assert len(accepted.list_gate_failures("disparity")) == failure_count


@pytest.mark.parametrize("period", [str(TODAY.year), get_month(1)])
def test_period_is_never_shown_as_the_date_of_the_audit(period):
    audit = audit_counts(FAIR, period=period)
    card = build_model_card(audit)
    assert card.to_polars().select("last_audit", "last_period").row(0) == (None, period)
    assert f"Last audit: date not recorded; latest data {period}" in get_markdown(card)
    dated = build_model_card(audit, audit_date=TODAY)
    assert f"Last audit: {TODAY}; latest data {period}" in get_markdown(dated)


def test_record_takes_no_date_from_another_of_the_same_file(tmp_path):
    make_applicants(FAIR).write_csv(data := tmp_path / "hires.csv")
    audits = [
        evenhand.audit(data, "race", **HIRED, period=get_month(1)),
        evenhand.audit(data, "race", **HIRED, threshold=0.7),
    ]
    assert build_model_card(audits).systems[0].evidence[1].describe_date() == "undated"


def test_future_date_is_not_the_last_audit():
    card = build_model_card(make_audit(FAIR, None), audit_date=TODAY + datetime.timedelta(1))
    assert (card.systems[0].last_audit, list_blocking_gaps(card)) == (None, ["failed"])


def test_later_audit_with_too_little_evidence_does_not_clear_a_disparity():
    small_audit = make_audit({"White": (6, 10), "Black": (3, 10)})
    card = build_model_card([make_audit(BIASED, 2), small_audit])
    assert card.verdict == "disparity" and card.list_gate_failures("disparity")


def test_superseded_disparity_stays_in_view_and_its_reviewer_does_not():
    earlier = make_audit(BIASED, 2, report={"reviewer": "Former reviewer"})
    card = build_model_card([earlier, make_audit(FAIR)])
    assert card.verdict == "within_threshold" and "**EARLIER** Black" in get_markdown(card)
    assert card.systems[0].details.reviewer is None


def test_later_audit_without_the_group_does_not_clear_its_disparity():
    other_site = make_audit({"White": (600, 1000), "Asian": (600, 1000)})
    assert other_site.verdict == "within_threshold"
    assert build_model_card([make_audit(BIASED, 2), other_site]).verdict == "disparity"


@pytest.mark.parametrize(
    ("site", "expected"), [("Leeds", "within_threshold"), ("Hull", "disparity")]
)
def test_later_audit_clears_a_disparity_only_in_its_own_segments(site, expected):
    def audit_sites(counts_by_site, months_ago):
        rows = pl.concat(
            make_applicants(counts).with_columns(site=pl.lit(name))
            for name, counts in counts_by_site.items()
        )
        return evenhand.audit(rows, "race", **HIRED, by="site", period=get_month(months_ago))

    earlier = audit_sites({"Leeds": BIASED, "York": FAIR}, 2)
    later = audit_sites({site: FAIR, "York": FAIR}, 1)
    assert build_model_card([earlier, later]).verdict == expected


def test_every_superseded_disparity_stays_in_view_beside_a_current_one(tmp_path):
    def audit_site(name, months_ago, **counts):
        groups = dict.fromkeys(("White", "Black", "Asian", "Latino"), (600, 1000)) | counts
        make_applicants(groups).write_csv(path := tmp_path / name)
        return evenhand.audit(path, "race", **HIRED, period=get_month(months_ago))

    earlier = audit_site("leeds.csv", 2, Black=(200, 1000), Asian=(300, 1000), Latino=(100, 1000))
    card = build_model_card([earlier, audit_site("york.csv", 1, Latino=(400, 1000))])
    summary, text = card.build_document().summary, get_markdown(card)
    assert all(part in summary for part in ("leeds.csv", "Black", "Asian"))
    assert text.count("**EARLIER**") == 2 and "0.17" in text
    cleared = build_model_card([earlier, audit_site("hull.csv", 1)]).build_document()
    assert cleared.verdict == ("Within the threshold, after an earlier disparity", "unsure")


def test_audit_of_a_year_does_not_supersede_one_of_its_months():
    year = TODAY.year - 1
    audits = [audit_counts(BIASED, period=f"{year}-11"), audit_counts(FAIR, period=year)]
    assert build_model_card(audits).verdict == "disparity"


def test_recent_audit_of_older_data_supersedes_nothing():
    def audit_period(selected_count, months_ago, days_ago):
        return run_ll144_on_counts(
            *LARGE_GROUPS,
            ("F", "Black", selected_count, 1000),
            period=get_month(months_ago),
            audit_date=TODAY - datetime.timedelta(days_ago),
        )

    card = build_model_card([audit_period(100, 2, 10), audit_period(500, 20, 0)])
    assert card.verdict == "disparity"


def test_page_one_names_every_group_with_a_disparity():
    counts = {"White": (600, 1000)} | {f"Group{n}": (200 + n, 1000) for n in range(7)}
    summary = build_model_card(make_audit(counts)).build_document().summary
    assert all(f"Group{n}" in summary for n in range(7))


def test_period_dates_a_counterfactual_test():
    result = run_test(make_model(0, name_sd=0), period=get_month(1))
    assert build_model_card(result).verdict == "within_threshold"
    with pytest.raises(InputError, match="period"):
        run_test(pytest.fail, period="last week")


def test_table_of_systems_flags_an_accepted_gap_that_has_grown():
    audits = [
        make_audit(FAIR, system="Promotion"),
        make_audit(BIASED, accept=make_acceptance(90, 0.6)),
    ]
    row = build_model_card(audits).build_document().sections[0].blocks[0].rows[0]
    assert row[4] == "Black (impact ratio): does not cover the gap"
