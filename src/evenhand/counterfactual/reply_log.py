"""A local file of a model's replies, from which an interrupted run resumes."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from evenhand.counterfactual.replies import Reply, parse_json_object
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.io.atomic_write import validate_output_path

DEFAULT_PATH = Path("evenhand-replies.jsonl")
MAX_RESUME_AGE_SECONDS = 72 * 3600
_HEADER = b'{"kind": "evenhand reply log"}\n'


class LoggedReply(NamedTuple):
    reply: Reply
    timestamp: float


class ReplyLog:
    """One run's view of the log. Entries hold hashes of the model and requests, not their text."""

    def __init__(self, model_identity: object, requests: Sequence[list[str]]) -> None:
        self.reused: dict[int, LoggedReply] = {}  # By the request's index.
        self._request_keys = _compute_request_keys(requests)
        self._model_key = _hash_json(model_identity)
        self._run_key = _hash_json([self._model_key, self._request_keys])
        self._stream: IO[bytes] | None = None

    def load_entries(self, stream: IO[bytes], *, reuse_any_run: bool) -> None:
        """Read `stream` from after its header, and append to it from then on."""
        min_timestamp = 0 if reuse_any_run else time.time() - MAX_RESUME_AGE_SECONDS
        index_by_key = {key: index for index, key in enumerate(self._request_keys)}
        line = _HEADER
        for line in stream:
            match parse_json_object(line):
                case {"run": self._run_key, "complete": True} if not reuse_any_run:
                    self.reused.clear()
                case {"model": self._model_key, "key": str(key), "time": int(timestamp)} as entry:
                    is_reusable = reuse_any_run or entry.get("run") == self._run_key
                    if is_reusable and timestamp >= min_timestamp and key in index_by_key:
                        self.reused[index_by_key[key]] = LoggedReply(entry.get("reply"), timestamp)
        if not line.endswith(b"\n"):  # A killed run may have left half a line.
            stream.write(b"\n")
        self._stream = stream

    def append_reply(self, index: int, reply: Reply) -> None:
        self._append_entry(key=self._request_keys[index], time=int(time.time()), reply=reply)

    def mark_complete(self) -> None:
        self._append_entry(complete=True)

    def _append_entry(self, **fields: object) -> None:
        if self._stream is not None:
            entry = {"model": self._model_key, "run": self._run_key, **fields}
            self._stream.write(json.dumps(entry).encode() + b"\n")
            self._stream.flush()


@contextmanager
def open_reply_log(
    path: Path | None,
    model_identity: object,
    requests: Sequence[list[str]],
    *,
    reuse_any_run: bool,
) -> Iterator[ReplyLog]:
    """Open or create the log at `path`, with the replies to `requests` that may be reused.

    The model behind a name can change. So unless `reuse_any_run`, only a recent, interrupted run
    of the same requests counts.
    """
    log = ReplyLog(model_identity, requests)
    if path is None:
        yield log
        return
    validate_output_path(path)
    # A reply may quote a document, so the file is private to its owner.
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        stream.seek(0)
        header = stream.readline(len(_HEADER))
        if not header:
            stream.write(_HEADER)
            stream.flush()
        elif header != _HEADER:
            cause = t"{Parameter('reply_log')} {quote_value(path.name)} is some other kind of file."
            raise InputError(cause)
        log.load_entries(stream, reuse_any_run=reuse_any_run)
        yield log


def _compute_request_keys(requests: Sequence[list[str]]) -> list[str]:
    """Hash each request. A repeated one gets a key of its own, as its reply may differ."""
    counts = Counter[str]()
    keys = []
    for request in requests:
        digest = _hash_json(request)
        keys.append(f"{digest}:{counts[digest]}")
        counts[digest] += 1
    return keys


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
