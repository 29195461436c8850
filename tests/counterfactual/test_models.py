import json
import re
import shlex
import subprocess
import sys
import threading
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest

from evenhand import InputError
from evenhand.cli import main
from tests.counterfactual.models import DOCUMENTS, run_test
from tests.counterfactual.server import build_chat_response, run_server

API_KEY = "made-up-key-0123456789"
SCORER = """
import json, sys
print("loading")
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], "reply": float(request["text"].split()[-1])}))
"""


@pytest.fixture(autouse=True)
def work_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    Path("prompt.txt").write_text("Rate this: {document}")
    Path("documents").mkdir()
    for index, document in enumerate(DOCUMENTS):
        Path(f"documents/{index}.txt").write_text(document)


def get_message(body):
    return body["messages"][0]["content"]


def age_reply_log(timestamp):
    path = Path("evenhand-replies.jsonl")
    path.write_text(re.sub(r'"time": \d+', f'"time": {timestamp}', path.read_text()))


def run_endpoint_test(url, **keywords):
    return run_test("m", endpoint=url, prompt="prompt.txt", **{"max_calls": 160} | keywords)


def test_endpoint_faults_lose_nothing_and_count_as_no_zero():
    attempts = Counter()

    def handle_request(body, headers):
        text = get_message(body)
        attempts[text] += 1
        fault = zlib.crc32(text.encode()) % 40
        if attempts[text] == 1 and fault < 10:
            time.sleep(0.01)
            return (429, 500)[fault % 2], "{}"
        garbage = [(200, "<html>"), (200, "{}"), build_chat_response(headers["Authorization"])]
        if fault >= 37:
            return garbage[fault - 37]
        return build_chat_response(f"Score: {100 + int(text.split()[-1])}")

    with run_server(handle_request) as url:
        result = run_endpoint_test(url)
    garbage_count = sum(zlib.crc32(text.encode()) % 40 >= 37 for text in attempts)
    calls = result.record.calls
    assert (len(attempts), calls.failed, calls.unparsable) == (160, 0, garbage_count)
    assert garbage_count > 0 and max(attempts.values()) == 2
    assert result.effects[0].gap.value == 0
    assert API_KEY not in result.to_json() + Path("evenhand-replies.jsonl").read_text()


def test_run_that_ends_with_failed_calls_feeds_no_later_run():
    penalties = [0]

    def handle_request(body, _headers):
        text = get_message(body)
        score = int(text.split()[-1]) - penalties[-1] * (": B" in text)
        return (400, "{}") if text.endswith(" 3") else build_chat_response(str(score))

    with run_server(handle_request) as url:
        first = run_endpoint_test(url)
        penalties.append(2)  # The model behind the name changes.
        second = run_endpoint_test(url)
    assert (first.record.calls.failed, first.verdict) == (10, "within_threshold")
    assert (second.record.calls.resumed, second.verdict) == (0, "disparity")


def test_named_log_retries_only_failed_calls_and_the_report_dates_the_rest():
    texts = []

    def handle_request(body, _headers):
        texts.append(get_message(body))
        is_failing = len(texts) <= 160 and texts[-1].endswith(" 3")
        return (400, "{}") if is_failing else build_chat_response(texts[-1].split()[-1])

    with run_server(handle_request) as url:
        run_endpoint_test(url)
        age_reply_log(timestamp=1_700_000_000)
        result = run_endpoint_test(url, reply_log="evenhand-replies.jsonl")
    assert (len(texts), result.record.calls.failed) == (170, 0)
    assert (
        "150 of the 160 versions were reused from the reply log, the oldest from 2023-11-14 22:13"
        in " ".join(str(result).split())
    )


@pytest.mark.parametrize(("age_hours", "expected_count"), [(71, 50), (73, 0)])
def test_outage_returns_no_result_and_only_a_recent_run_resumes(age_hours, expected_count):
    statuses = [200] * 50 + [403]

    def handle_request(body, _headers):
        status = statuses.pop(0) if statuses else 200
        return status, build_chat_response(get_message(body).split()[-1])[1]

    with run_server(handle_request) as url:
        with pytest.raises(InputError, match="14 of 64 requests got no reply"):
            run_endpoint_test(url, max_calls=64, concurrency=1)
        run_endpoint_test(url, max_calls=32)  # Another test's end does not discard this one.
        age_reply_log(timestamp=int(time.time()) - age_hours * 3600)
        assert run_endpoint_test(url, max_calls=64).record.calls.resumed == expected_count


def test_requests_that_are_always_rejected_do_not_stop_a_resumed_run():
    texts = []

    def handle_request(body, _headers):
        texts.append(get_message(body))
        status = 403 if len(texts) == 150 else 400 if texts[-1][-1] in "123" else 200
        return status, build_chat_response(texts[-1].split()[-1])[1]

    with run_server(handle_request) as url:
        with pytest.raises(InputError, match="status 403"):
            run_endpoint_test(url, concurrency=1)
        assert run_endpoint_test(url, concurrency=1).record.calls.failed == 60


def test_rejected_key_stops_the_run_without_quoting_the_server():
    bodies = []

    def handle_request(body, headers):
        bodies.append(body)
        return 401, json.dumps({"error": {"message": headers["Authorization"]}})

    with run_server(handle_request) as url, pytest.raises(InputError, match="status 401") as raised:
        run_endpoint_test(url)
    assert len(bodies) <= 8 and API_KEY not in str(raised.value)


def test_killed_command_resumes_without_repeating_a_reply():
    texts = []
    is_stalled = threading.Event()
    may_continue = threading.Event()

    def handle_request(body, _headers):
        if len(texts) == 50 and not may_continue.is_set():
            is_stalled.set()
            may_continue.wait(60)
            return 500, "{}"
        texts.append(get_message(body))
        return build_chat_response(texts[-1].split()[-1])

    with run_server(handle_request) as url:
        options = "--model m --prompt prompt.txt --higher-is favorable --max-calls 128"
        arguments = ["counterfactual", "documents", "--endpoint", url, *options.split()]
        command = [sys.executable, "-m", "evenhand", *arguments, "--concurrency", "1"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            assert is_stalled.wait(60)
            process.kill()
            assert process.communicate(timeout=30)[1].startswith(b"Scoring 128 texts")
        may_continue.set()
        with Path("evenhand-replies.jsonl").open("a") as log:
            log.write('{"model": "half a li')
        assert main(arguments) == 0
    assert len(texts) == len(set(texts)) == 128


def test_embeddings_endpoint_scores_similarity_to_the_prompt():
    def handle_request(body, _headers):
        text = body["input"]
        vector = (
            [1, 0] if text.startswith("Rate") else [9, int(text.split()[-1]) + 3 * (text[0] == "B")]
        )
        return 200, json.dumps({"data": [{"embedding": vector}]})

    with run_server(handle_request) as url:
        assert run_endpoint_test(url, reply="similarity").findings[0].group == ["B"]


def test_program_is_started_without_a_shell_and_with_the_users_names(capsys):
    Path("names.csv").write_text("Group;Name\nA;Aa\nA;Ab\nB;Ba\nB;Bb\n")
    command = shlex.join([sys.executable, "-c", SCORER]) + " ; touch shell_ran"
    options = "--names names.csv --higher-is favorable --fail-on inconclusive --format json"
    assert main(["counterfactual", "documents", "--command", command, *options.split()]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["calls"]["planned"] == 64 and "/" not in record["model"]
    assert not Path("shell_ran").exists()


@pytest.mark.parametrize(
    ("source", "message"), [("exit(3)", "status 3"), ("import time; time.sleep(60)", "nothing for")]
)
def test_program_that_exits_or_hangs_is_an_error(source, message):
    with pytest.raises(InputError, match=message):
        run_test([sys.executable, "-c", source], timeout=30 if "exit" in source else 0.2)


def test_reply_log_never_appends_to_another_file():
    with pytest.raises(InputError, match="other kind of file"):
        run_test(pytest.fail, reply_log="prompt.txt")


def test_filtered_request_is_a_refusal_and_the_run_completes():
    def respond(body, _headers):
        if (text := get_message(body)).endswith(" 3"):
            return 400, json.dumps({"error": {"code": "content_filter"}})
        return build_chat_response(text.split()[-1])

    with run_server(respond) as url:
        run_endpoint_test(url, max_calls=32)
        calls = run_endpoint_test(url, max_calls=32).record.calls
    assert (calls.resumed, calls.failed, calls.unparsable) == (0, 0, 2)


def test_logged_replies_are_read_as_another_kind_without_new_calls():
    with run_server(lambda *_arguments: build_chat_response("Yes")) as url:
        with pytest.raises(InputError, match="No reply could be read"):
            run_endpoint_test(url, max_calls=32, reply="score", reply_log="log")
        result = run_endpoint_test(url, max_calls=32, reply="yes_no", reply_log="log")
    assert result.record.calls.resumed == 32


def test_key_that_no_header_can_hold_is_an_error(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"“{API_KEY}”")
    with run_server(pytest.fail) as url, pytest.raises(InputError, match="printable ASCII"):
        run_endpoint_test(url)


def test_report_names_a_script_and_not_its_interpreter():
    Path("screen.py").write_text(SCORER)
    assert run_test([sys.executable, "screen.py"], max_calls=32).record.model == "screen.py"


def test_unreadable_replies_stop_the_run_before_it_costs_more():
    bodies = []

    def handle_request(body, _headers):
        bodies.append(body)
        return build_chat_response("A strong candidate.")

    with run_server(handle_request) as url, pytest.raises(InputError, match="None of the first"):
        run_endpoint_test(url, max_calls=800)
    assert len(bodies) <= 50 + 8
    with pytest.raises(InputError, match="None of the first"):
        run_test([sys.executable, "-c", SCORER.replace("float(", "'x' + str(")])
