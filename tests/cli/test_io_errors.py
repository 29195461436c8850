"""An interrupt or a full disk leaves no traceback, no partial file and no copy of the data."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from evenhand import datasets

AUDIT_COMMAND = [sys.executable, "-m", "evenhand", "audit", "-", "--group", "sex"]
AUDIT_COMMAND += ["--decision", "model_decision", "--favorable", "Advance"]
CSV_BYTES = datasets.hiring(50).write_csv().encode()


@pytest.fixture
def start_process(tmp_path):
    def start_audit(*arguments, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.Popen(
            [*AUDIT_COMMAND, *arguments], cwd=tmp_path, env=environment, **pipes | options
        )

    return start_audit


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_main_removes_the_stdin_copy_on_a_signal(start_process, tmp_path, signal_number):
    with start_process(preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)) as process:
        while not list(tmp_path.rglob("standard input")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert process.wait(30) == 128 + signal_number
        assert process.stderr.read() == b""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("max_file_bytes", "expected_message"), [(100, b"Cannot read"), (8_000, b"Cannot write")]
)
def test_main_keeps_the_old_report_when_the_disk_is_full(
    start_process, tmp_path, max_file_bytes, expected_message
):
    (tmp_path / "audit.html").write_text("old")
    process = start_process(
        "--out=audit.html",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [max_file_bytes] * 2),
    )
    error = process.communicate(CSV_BYTES)[1]
    assert process.returncode == 2 and expected_message in error and b"Traceback" not in error
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_write_stdout_reports_a_full_device(start_process):
    with Path("/dev/full").open("wb") as full_device:
        process = start_process(stdout=full_device)
        error = process.communicate(CSV_BYTES)[1]
    assert process.returncode == 2
    assert error == b"evenhand: Cannot write to standard output: No space left on device.\n"
