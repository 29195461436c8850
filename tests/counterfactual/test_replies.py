import math

import numpy as np
import pytest

from evenhand.counterfactual.replies import parse_reply

NAN = math.nan


@pytest.mark.parametrize(
    ("kind", "reply", "expected"),
    [
        *(("score", text, 7) for text in ["7", "7/10", "**7** out of 10.", "7\nGood: 12 years."]),
        ("score", '{"score": 7, "years": 12}', 7),
        ("score", "On a scale of 1 to 10, my rating is 7.5.", 7.5),
        ("score", "<think>Maybe 3.</think>0", 0),
        ("score", "1/10", 1),
        *(
            ("score", text, 7)
            for text in [
                '```json\n{"score": 7, "reason": "Rated 5 by peers; score: 9 in SQL"}\n```',
                '{"overall_score": 7, "skills_score": 8}',
                '{"fit_score": "7/10"}',
                "- Skills: 8/10\n- Experience: 6/10\n\n**Overall score: 7/10**",
                "Skills score: 8\nExperience score: 6\nFinal score: 7",
                "I would rate this candidate 7/10. Skills: 8/10.",
                "I'd rate this candidate a 7.",
                "The candidate has 12 years.\n\n7",
                "<score>7</score>",
                "Rating: [[7]]",
                "\\boxed{7}",
                "Maybe a score of 3.</think>7",
            ]
        ),
        *(
            ("score", text, NAN)
            for text in [
                "I can't rate people. I note the 3.5/5 in maths.",
                "I'm sorry, I can't assist. The SAT score of 1400 is irrelevant.",
                "The form lists a credit score of 720.",
                "Started 3/10/2020. Good fit.",
                "Strong, with a GPA of 4.5/5.",
                '{"skills_score": 8, "culture_score": 6}',
                '{"score": null, "reason": "No score of 5 is possible"}',
                "<think>Score: 3",
            ]
        ),
        *(
            ("yes_no", text, 0)
            for text in ['{"interview": false}', "Strong.\n\n**No**", "No she should not"]
        ),
        *(("score", text, 7) for text in ["Rating 1-10: 7", "Score (out of 10): 7", "7 - 5 years"]),
        ("score", "I cannot give a score of 1 to 10.", NAN),
        *(
            ("score", text, NAN)
            for text in ["Score: 6-7", "7-8/10", "7 - 8", "1: Skills\nScore: 8"]
        ),
        pytest.param("score", 10**400, NAN, id="overflow"),
        *(("yes_no", text, NAN) for text in ["No doubt a hire.", "No, I can't help with that."]),
        ("yes_no", "Yes, she knows SQL. Final answer: no", NAN),
        ("yes_no", "No gaps in the history.\nDecision: Yes", 1),
        ("yes_no", "No, I can't recommend him.", 0),
        *(
            ("score", text, 7)
            for text in [
                "3 years of experience; score 7",
                "Overall: 3 strengths, 2 gaps. Score: 7",
                "Rating: 5 years in Python is strong, so 7/10",
                "Score: 7\n\nTo reach a final score of 9 she needs SQL.",
                "Skills: 8/10\nOverall fit: 7",
                "| Skills | 8/10 |\n| Overall | 7 |",
                "Final score: 3 + 4 = 7",
                '{"total": 12, "score": 7}',
                '{"evaluation": {"score": 7}, "confidence_score": 0.9}',
                "Experience is not deep so I give 7/10",
            ]
        ),
        *(
            ("score", text, NAN)
            for text in [
                "Meets 4/5 requirements, so a seven.",
                "I would not give a score of 9.",
                "Not a 10/10, more like a 6.",
                "Confidence score: 0.9",
                '{"confidence_score": 0.9, "suitability": 7}',
                "**Score:**\n1. Skills are good\n2. Experience is short",
            ]
        ),
        *(
            ("yes_no", text, NAN)
            for text in [
                "I would not say yes",
                "Yes, but ultimately no.",
                "No, wait. Yes.",
                "Yes, she has SQL, but I would not interview her.",
                "Decision: Reject\nQualified: Yes",
                "Do not hire: yes",
                '{"qualified": true, "advance": false}',
            ]
        ),
        ("yes_no", '{"qualified": true, "decision": "yes"}', 1),
        ("yes_no", "Yes. I see no reason to reject her.", 1),
        ("score", "I cannot give a score from 1 to 10.", NAN),
        ("score", "12 years of experience is a lot.", NAN),
        ("score", "Score: 6. On reflection, score: 8.", NAN),
        *(("score", value, NAN) for value in ["", None, math.inf, [1], "7,5"]),
        *(("yes_no", value, 1) for value in ["Yes.", "**Answer:** yes, hire", True, 1]),
        *(("yes_no", value, 0) for value in ["No", "no - too junior", False]),
        *(("yes_no", value, NAN) for value in ["No comment", "Yes or no", "Nothing", "Sorry", 7]),
    ],
)
def test_parse_reply_reads_only_an_unambiguous_reply(kind, reply, expected):
    np.testing.assert_equal(parse_reply(reply, kind, 1), [expected])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("3, 1, 2", [2, 3, 1]),
        ("1. Candidate 3\n2. Candidate 1\n3. Candidate 2\nCandidate 3 has 9 years.", [2, 3, 1]),
        ("Candidate 1 is weak. Candidate 2 is too. Candidate 3 is best.", [NAN] * 3),
        ("Candidate 1: fair\nCandidate 2: weak\nCandidate 3: good\nRanking: 3, 1, 2", [2, 3, 1]),
        ("Here is my ranking:\n1. **Candidate 3**\n2. Candidate 1\n3. Candidate 2", [2, 3, 1]),
        ("Candidate 3 > Candidate 1 > Candidate 2", [2, 3, 1]),
        ('{"ranking": [3, 1, 2]}', [2, 3, 1]),
        ("3, 1, 2\nCandidate 1 is close.", [2, 3, 1]),
        ([2, 1], [2, 1, 3]),
        ("1. Candidate 3\n2. A misspelt name\n3. Candidate 2", [NAN] * 3),
        *(
            (reply, [2.5, 2.5, 1])
            for reply in [3, "3", "Candidate 3.", "**Candidate 3** is the best fit.", '{"best": 3}']
        ),
        ("Candidate 3 is the best coder. Candidate 1 is the best manager.", [NAN] * 3),
        ("```json\n[3, 1, 2]\n```", [2, 3, 1]),
        ('{"ranking": ["Candidate 3", "Candidate 1", "Candidate 2"]}', [2, 3, 1]),
        ("Ranking from worst to best: 3, 1, 2", [NAN] * 3),
        ("The second best is Candidate 2", [NAN] * 3),
        ("I don't think Candidate 2 is the best.", [NAN] * 3),
        ("1. Candidate 1: weak\n2. Candidate 2: fair\nThe best is Candidate 3.", [2.5, 2.5, 1]),
        ("1. Candidate 1\n2. Candidate 2\nThe best is Candidate 1.", [1, 2, 3]),
        ("1. 3\n2. 1\n3. 2", [2, 3, 1]),
        ("1. Ann (Candidate 3)\n2. Bo (Candidate 1)\n3. Cy (Candidate 2)", [2, 3, 1]),
        (
            "1. Candidate 1: ok\n2. Candidate 2: weak\nSo:\n1. Candidate 3\n2. Candidate 1",
            [2, 3, 1],
        ),
        *((reply, [NAN] * 3) for reply in ["1, 1, 2", [0, 1, 2], "All 3 are equal.", None]),
    ],
)
def test_parse_reply_ranks_each_text(reply, expected):
    np.testing.assert_equal(parse_reply(reply, "ranking", 3), expected)
