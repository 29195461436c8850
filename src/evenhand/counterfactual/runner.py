"""Sends a design's requests to a model, once each, and turns the replies into scores."""

import asyncio
import contextvars
import datetime
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhand.config.types import ReplyKind
from evenhand.counterfactual.models.protocol import Failure, ModelClient
from evenhand.counterfactual.replies import Reply, is_answer, parse_reply, replace_names
from evenhand.counterfactual.reply_log import ReplyLog, open_reply_log
from evenhand.counterfactual.schema import TIME_FORMAT, CallCounts
from evenhand.exceptions import InputError, Parameter
from evenhand.progress import report_notice, report_progress
from evenhand.stats.arrays import FloatArray

MAX_FAILED_SHARE = 0.5
MAX_UNREADABLE_COUNT = 50  # Before any usable reply. More calls would only cost money.
_RESUME_HINT = "The other replies are in the reply log. Run the same test again to resume."
_RETRY_HINT = "To retry only those, run the test again and name its reply log."


class Scores(NamedTuple):
    values: FloatArray
    reply_kind: ReplyKind
    calls: CallCounts
    notes: list[str]


def collect_scores(
    client: ModelClient,
    requests: Sequence[list[str]],
    reply_kind: ReplyKind | None,
    log_path: Path | None,
    *,
    get_names: Callable[[int], list[str]],
    reuse_any_run: bool,
) -> Scores:
    """Score every text of `requests`. Without `reply_kind`, the replies show what they are."""
    size = len(requests[0])

    def read_reply(index: int, reply: Reply, kind: ReplyKind) -> list[float]:
        return parse_reply(replace_names(reply, get_names(index)), kind, size)

    def is_usable(index: int, reply: Reply) -> bool:
        kind = reply_kind or ("yes_no" if is_answer(reply) else "score")
        return not np.isnan(read_reply(index, reply, kind)).all()

    with open_reply_log(log_path, client.identity, requests, reuse_any_run=reuse_any_run) as log:
        replies, failure = _fetch_missing_replies(client, requests, log, is_usable)
        failed_count = len(requests) - len(replies)
        cause = failure and failure.description
        no_reply = f"{failed_count:,} of {len(requests):,} requests got no reply: {cause}."
        # A run gives a result or stays resumable, never both: no result feeds a later one.
        if failure and failure.is_interruption:
            raise InputError(no_reply, hint=_RESUME_HINT if replies else "", field="model")
        log.mark_complete()
    if failed_count > MAX_FAILED_SHARE * len(requests):
        raise InputError(no_reply, hint=_RETRY_HINT if replies else "", field="model")
    if reply_kind is None:
        answer_count = sum(map(is_answer, replies.values()))
        reply_kind = "yes_no" if 2 * answer_count > len(replies) else "score"
    values = np.array(
        [*read_reply(index, replies.get(index), reply_kind) for index in range(len(requests))]
    )
    if np.isnan(values).all():
        raise InputError(
            t"No reply could be read as {Parameter('reply', reply_kind)}.",
            hint=t"Ask the model for that answer alone. To read logged replies as another kind "
            t"with no new calls, name their file with {Parameter('reply_log')}.",
        )
    if reply_kind == "ranking":
        _validate_rankings(values.reshape(-1, size))
    calls = CallCounts(
        planned=len(values),
        resumed=len(log.reused) * size,
        oldest_resumed=_get_oldest_time(log),
        unparsable=int(np.isnan(values).sum()) - failed_count * size,
        failed=failed_count * size,
    )
    notes = [f"{no_reply} {_RETRY_HINT}"] if failed_count else []
    return Scores(values, reply_kind, calls, notes)


def _fetch_missing_replies(
    client: ModelClient,
    requests: Sequence[list[str]],
    log: ReplyLog,
    is_usable: Callable[[int, Reply], bool],
) -> tuple[dict[int, Reply], Failure | None]:
    """Return the logged and the new replies, by the request's index."""
    size = len(requests[0])
    replies = {index: logged.reply for index, logged in log.reused.items()}
    # Requests that failed before go last, or a run of them would look like an outage.
    start = max(replies, default=0)
    order = (*range(start, len(requests)), *range(start))
    pending = {index: requests[index] for index in order if index not in replies}
    resumed = ""
    if oldest_time := _get_oldest_time(log):
        resumed = f", and reusing {len(replies) * size:,} logged since {oldest_time:{TIME_FORMAT}}"
    report_notice(f"Scoring {len(pending) * size:,} texts with {client.name}{resumed}.")

    has_usable_reply = any(starmap(is_usable, replies.items()))

    def store_reply(index: int, reply: Reply) -> None:
        nonlocal has_usable_reply
        replies[index] = reply
        log.append_reply(index, reply)
        report_progress(f"Scored {len(replies) * size:,} of {len(requests) * size:,}")
        has_usable_reply = has_usable_reply or is_usable(index, reply)
        if not has_usable_reply and len(replies) - len(log.reused) >= MAX_UNREADABLE_COUNT:
            raise InputError(
                f"None of the first {len(replies):,} replies could be read, so the test stopped.",
                hint=t"Ask the model for the answer alone, and check {Parameter('reply')}. Any "
                t"reply log shows what it said.",
            )

    failure = _run_coroutine(client.fetch_replies(pending, store_reply)) if pending else None
    return replies, failure


def _get_oldest_time(log: ReplyLog) -> datetime.datetime | None:
    timestamp = min((logged.timestamp for logged in log.reused.values()), default=None)
    return None if timestamp is None else datetime.datetime.fromtimestamp(timestamp, datetime.UTC)


def _validate_rankings(rankings: FloatArray) -> None:
    """Reject ranks that follow only the position, as they show no gap whatever the signal."""
    complete = rankings[~np.isnan(rankings).any(axis=1)]
    if len(complete) > 1 and (complete == complete[0]).all():
        raise InputError(
            f"The model ranked all {len(complete):,} lists in the same order of positions, so "
            "its replies do not depend on the documents.",
            hint="Ask for the candidates' numbers alone, best first.",
            field="model",
        )


def _run_coroutine[T](coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook's own loop is running in this thread.
        with ThreadPoolExecutor(1) as thread:
            context = contextvars.copy_context()
            return thread.submit(context.run, asyncio.run, coroutine).result()
    return asyncio.run(coroutine)
