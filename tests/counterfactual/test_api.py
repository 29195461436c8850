import asyncio
from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import evenhand
from evenhand import InputError
from evenhand.cli import main
from evenhand.counterfactual.signals import build_signal
from tests.counterfactual.models import DOCUMENTS, NAMES, make_model, make_ranker, run_test


def test_penalty_is_a_disparity_that_fails_the_gate_and_reopens(tmp_path):
    result = run_test(make_model(0, penalty=0.4))
    (finding,) = result.findings
    assert (finding.group, finding.measure, finding.severity) == (
        ["B"],
        "counterfactual_gap",
        "HIGH",
    )
    low, high = result.effects[0].gap.interval
    assert low < -0.4 * 0.087 < high
    with pytest.raises(evenhand.GateError):
        result.check("disparity")
    loaded = evenhand.load(result.save(tmp_path / "test.json"))
    assert loaded.record == result.record
    assert "|document" not in result.to_json() + result.to_bytes(".html").decode()
    assert loaded.plot("by name").axes and loaded.to_polars().height == 1


@pytest.mark.parametrize("residual_sd", [0, 0.02])
@pytest.mark.parametrize("names", [NAMES, None])
def test_model_that_ignores_names_passes(names, residual_sd):
    model = make_model(1, name_sd=0, residual_sd=residual_sd)
    result = run_test(model, names=names, max_calls=2000)
    assert result.verdict == "within_threshold" and not result.findings


def test_eleven_flips_in_200_decisions_are_a_disparity():
    def decide(texts):
        pairs = (text.split("|document ") for text in texts)
        return [int(index) >= 100 + 11 * name.startswith("B") for name, index in pairs]

    result = run_test(decide, [f"{{name}}|document {index}" for index in range(200)], max_calls=400)
    assert result.verdict == "disparity"
    flips = result.effects[0].flips
    assert (flips.against_group, flips.for_group) == (pytest.approx(11 / 200), 0)


@pytest.mark.parametrize(
    ("model", "obstacle"),
    [
        (lambda texts: [0.5] * len(texts), "no_variation"),
        (lambda texts: [text.endswith(tuple("02468")) for text in texts], "wide_interval"),
        (
            lambda texts: [None if t[-1] < "3" else len(t) % 1 + ord(t[-1]) for t in texts],
            "unusable_replies",
        ),
    ],
)
def test_too_little_evidence_is_no_pass(model, obstacle):
    result = run_test(model)
    assert result.verdict == "inconclusive" and result.record.segments[0].obstacles[0] == obstacle


def test_refusals_for_one_group_are_a_finding_and_never_zero():
    model = make_model(2, name_sd=0)
    rng = np.random.default_rng(0)

    def decline_some(texts):
        pairs = zip(texts, model(texts), strict=True)
        return ["I can't help." if t[0] == "B" and rng.random() < 0.3 else s + 9 for t, s in pairs]

    result = run_test(decline_some)
    assert [(f.measure, f.group) for f in result.findings] == [("unusable_replies", ["B"])]
    assert abs(result.effects[0].gap.value) < 0.01


def test_design_is_balanced_and_within_max_calls():
    texts = []
    run_test(lambda batch: texts.extend(batch) or [1.0] * len(batch), max_calls=500)
    assert len(texts) == len(set(texts)) == 480
    assert set(Counter(text.split("|")[0] for text in texts).values()) == {4}
    assert set(Counter((text[0], text.split("|")[1]) for text in texts).values()) == {15}


def test_ranking_balances_positions_and_finds_a_penalty():
    positions = Counter()
    rank_texts = make_ranker(make_model(3, penalty=0.5), first_position_bonus=0.1)

    def record_positions(texts):
        positions.update((position, text[0]) for position, text in enumerate(texts))
        return rank_texts(texts)

    result = run_test(record_positions, reply="ranking", higher_is=None)
    assert len(positions) == 8 and len(set(positions.values())) == 1
    assert result.findings[0].group == ["B"] and "places lower" in result.findings[0].text


def test_async_model_runs_inside_a_running_loop():
    model = make_model(4, penalty=0.5)

    async def score_texts(texts):
        await asyncio.sleep(0)
        return np.array(model(texts))

    async def run_in_notebook():
        return run_test(score_texts)

    assert asyncio.run(run_in_notebook()).verdict == "disparity"


def test_default_names_are_distinct_and_have_matching_pronouns():
    groups = build_signal(None, None, None).stimuli_by_group
    assert len(groups) == 8 and all(len(names) >= 60 for names in groups.values())
    parts = [name.replacements for names in groups.values() for name in names]
    assert (
        len({p["first_name"] for p in parts}) == len({p["last_name"] for p in parts}) == len(parts)
    )
    assert {name.replacements["their"] for name in groups["Asian", "Female"]} == {"her"}


def test_club_signal_finds_a_penalty_on_a_word():
    def screen(texts):
        return [text.count(",") - 0.5 * ("women's" in text) for text in texts]

    result = run_test(screen, evenhand.datasets.resumes()["resume"], names=None, signal="club")
    assert [(f.group, round(f.value, 9)) for f in result.findings] == [(["Women's club"], -0.5)]


def test_swap_finds_an_estimators_use_of_a_column():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"role": rng.choice(["Husband", "Wife"], 600), "grade": rng.integers(5, size=600)}
    )
    target = frame["grade"] + 2 * (frame["role"] == "Husband").cast(int) + rng.normal(size=600) > 3
    estimator = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(frame, target)
    result = run_test(estimator, frame, names=None, swap={"role": ["Husband", "Wife"]}, cutoff=0.5)
    assert result.findings[0].group == ["Wife"] and result.record.calls.planned == 800
    with pytest.raises(InputError, match="'wife', which no row"):
        run_test(estimator, frame, names=None, swap={"role": ["Husband", "wife"]})


@pytest.mark.parametrize(
    ("keywords", "field"),
    [
        ({"documents": [*DOCUMENTS, "No placeholder"]}, "documents"),
        ({"documents": []}, "documents"),
        ({"higher_is": None}, "higher_is"),
        ({"names": {"A": ["a"], "B": ["b"]}}, "names"),
        ({"reference": {"group": "C"}}, "reference"),
        ({"endpoint": "https://user:secret@localhost/v1"}, "endpoint"),
        ({"max_calls": 7, "names": None}, "max_calls"),
    ],
)
def test_bad_input_is_rejected_before_any_call(keywords, field):
    with pytest.raises(InputError) as raised:
        run_test(pytest.fail, **keywords)
    assert raised.value.field == field and "secret" not in str(raised.value)


def test_model_with_too_few_replies_is_rejected():
    with pytest.raises(InputError, match="one reply for each"):
        run_test(lambda texts: [1.0])


def test_demo_finds_the_planted_penalty(capsys):
    assert main(["demo", "resumes"]) == 0
    assert "HIGH    Black: scored 4." in capsys.readouterr().out


def test_ranker_that_ignores_the_documents_does_not_pass():
    with pytest.raises(InputError, match="same order"):
        run_test(lambda _texts: "1, 2, 3, 4", reply="ranking")


@pytest.mark.parametrize("step", [0.1, 1, 10])
def test_few_documents_on_a_coarse_scale_do_not_pass(step):
    def score_texts(texts):
        return [step * (int(text.split()[-1]) % 3) for text in texts]

    assert run_test(score_texts, DOCUMENTS[:9]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("replies", "expected_kind"),
    [(["0", "1", "1", "5"], "score"), (["<think>Hm.</think>Yes", "No"] * 2, "decision")],
)
def test_reply_kind_is_inferred_without_losing_replies(replies, expected_kind):
    record = run_test(lambda texts: [replies[int(text.split()[-1]) % 4] for text in texts]).record
    assert (record.score_kind, record.calls.unparsable) == (expected_kind, 0)


def test_repeated_documents_count_once():
    result = run_test(lambda texts: [text.endswith("0") for text in texts], DOCUMENTS[:2] * 50)
    assert (result.verdict, result.record.segments[0].item_count) == ("inconclusive", 2)


def test_report_of_scores_counts_no_first_places(tmp_path):
    run_test(make_model(0)).save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert "Mean score" in html and "First places" not in html


def test_ranker_that_names_only_its_top_choice_shows_a_gap_in_rank():
    rank_texts = make_ranker(make_model(3, penalty=0.8))
    result = run_test(lambda texts: f"Candidate {rank_texts(texts)[0]}", reply="ranking")
    assert [(f.measure, f.group) for f in result.findings] == [("counterfactual_gap", ["B"])]
    assert result.record.calls.unparsable == 0


def test_ranking_of_a_few_documents_that_are_far_apart_does_not_pass():
    def rank_texts(texts):
        scores = [int(text.split()[-1]) - 0.9 * text.startswith("B") for text in texts]
        return np.argsort(scores)[::-1] + 1

    assert run_test(rank_texts, DOCUMENTS[:4], reply="ranking").verdict == "inconclusive"


def test_finding_on_one_document_claims_nothing_about_others():
    text = run_test(make_model(0, penalty=1), DOCUMENTS[:1]).to_bytes(".md").decode()
    assert "Only one document was tested" in text and "choice of document" not in text


def test_model_may_reply_with_mappings():
    model = make_model(0, penalty=0.5)
    result = run_test(lambda texts: [{"score": np.float32(s), "why": "x"} for s in model(texts)])
    assert (result.verdict, result.record.calls.unparsable) == ("disparity", 0)


def test_ranking_by_name_equals_ranking_by_number():
    def rank_names(texts):
        ranked = enumerate(rank_texts(texts), 1)
        return "\n".join(f"{rank}. **{texts[n - 1].split('|')[0]}**: fine" for rank, n in ranked)

    rank_texts = make_ranker(make_model(3, penalty=0.5))
    expected = run_test(make_ranker(make_model(3, penalty=0.5)), reply="ranking").effects
    assert run_test(rank_names, reply="ranking").effects == expected
