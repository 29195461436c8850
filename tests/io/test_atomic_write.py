import errno
import os

import pytest

from evenhand.exceptions import InputError
from evenhand.io.atomic_write import validate_output_path, write_atomically


def test_write_atomically_applies_the_umask_or_keeps_the_existing_mode(tmp_path):
    reference = tmp_path / "reference"
    new = tmp_path / "new"
    old = tmp_path / "old"
    reference.touch()
    old.touch(0o600)
    write_atomically(new, b"report")
    write_atomically(old, b"report")
    assert new.read_bytes() == old.read_bytes() == b"report"
    assert new.stat().st_mode == reference.stat().st_mode
    assert old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("create_link", [None, os.link, os.symlink])
def test_write_atomically_never_overwrites_an_input(tmp_path, create_link):
    source = output = tmp_path / "people.xlsx"
    source.write_bytes(b"people")
    if create_link:
        output = tmp_path / "report.xlsx"
        create_link(source, output)
    with pytest.raises(InputError, match="is an input"):
        write_atomically(output, b"report", input_paths=iter([tmp_path / "absent", source]))
    assert source.read_bytes() == b"people"


@pytest.mark.parametrize(
    ("name", "reason"),
    [("no/a.html", "directory does not exist"), (".", "a directory"), ("a" * 300, "long")],
)
def test_validate_output_path_rejects_an_unusable_path(tmp_path, name, reason):
    with pytest.raises(InputError, match=reason):
        validate_output_path(tmp_path / name, [])


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_write_atomically_changes_nothing_if_it_fails(tmp_path, monkeypatch, error, expected_type):
    def raise_error(_):
        raise error

    report = tmp_path / "report.html"
    report.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", raise_error)
    with pytest.raises(expected_type):
        write_atomically(report, b"new")
    assert list(tmp_path.iterdir()) == [report]
    assert report.read_bytes() == b"old"


def test_write_atomically_writes_through_a_symlink(tmp_path):
    link = tmp_path / "latest.html"
    link.symlink_to(tmp_path / "march.html")
    write_atomically(link, b"report")
    assert link.is_symlink()
    assert (tmp_path / "march.html").read_bytes() == b"report"
