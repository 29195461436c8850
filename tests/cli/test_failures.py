import errno
import sys
from types import SimpleNamespace

import pytest

from evenhand import InputError
from evenhand.cli import console, main


class PanicException(BaseException):
    """As a Rust library raises it."""


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (OSError("libgomp.so.1: cannot open shared object file"), "apt install libgomp1"),
        (MemoryError(), "MemoryError"),
        (PanicException("index out of bounds"), "index out of bounds"),
    ],
)
def test_main_exits_with_3_on_an_unexpected_failure(error, expected, monkeypatch, capsys):
    def raise_error(arguments):
        raise error

    monkeypatch.setattr("evenhand.cli.demo.run_command", raise_error)
    assert main(["demo"]) == 3
    assert expected in capsys.readouterr().err


def test_write_stdout_ignores_only_a_closed_pipe(monkeypatch, tmp_path):
    def write_with_error(error_number):
        def raise_error(data):
            raise OSError(error_number, "failed")

        with (tmp_path / "stdout").open("w") as file, monkeypatch.context() as patch:
            buffer = SimpleNamespace(write=raise_error)
            patch.setattr(sys, "stdout", SimpleNamespace(buffer=buffer, fileno=file.fileno))
            console.write_stdout("text", "utf-8")

    write_with_error(errno.EPIPE)
    write_with_error(errno.EINVAL)
    with pytest.raises(InputError, match="standard output"):
        write_with_error(errno.ENOSPC)
