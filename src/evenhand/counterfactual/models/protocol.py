"""What the runner needs of a model."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

from evenhand.counterfactual.replies import Reply

type Requests = Mapping[int, list[str]]
type ReplyHandler = Callable[[int, Reply], None]


class Failure(NamedTuple):
    """Why some requests got no reply."""

    description: str
    is_interruption: bool  # The client stopped before it had tried every request.


class ModelClient(Protocol):
    name: str  # For the report.
    identity: object  # Everything besides the request that determines a reply, as JSON.

    async def fetch_replies(self, requests: Requests, on_reply: ReplyHandler) -> Failure | None:
        """Call `on_reply` with each request's ID and reply, as it arrives.

        Returns why some requests got no reply, if any did not.
        """


async def run_concurrently[T](
    handle_job: Callable[[T], Awaitable[None]], jobs: Iterable[T], concurrency: int
) -> None:
    """Handle `jobs` in order, at most `concurrency` at a time. The first error stops them all."""
    pending = iter(jobs)

    async def run_worker() -> None:
        for job in pending:
            await handle_job(job)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(run_worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
