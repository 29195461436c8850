"""A Python callable, sync or async, from a list of texts to their replies."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import Any

from evenhand.counterfactual.models.protocol import ReplyHandler, Requests, run_concurrently
from evenhand.counterfactual.replies import Reply, convert_reply
from evenhand.exceptions import InputError

BATCH_SIZE = 32
DEFAULT_ASYNC_CONCURRENCY = 8


class FunctionClient:
    """A sync callable runs in one thread, unless `concurrency` says that it is thread-safe."""

    def __init__(
        self, function: Callable[[list[str]], Any], *, is_ranking: bool, concurrency: int | None
    ) -> None:
        self.name = str(getattr(function, "__name__", type(function).__name__))
        self.identity: object = [getattr(function, "__qualname__", self.name), is_ranking]
        self._function = function
        self._is_ranking = is_ranking
        candidates = (function, type(function).__call__)
        self._is_async = any(map(inspect.iscoroutinefunction, candidates))
        self._concurrency = concurrency or (DEFAULT_ASYNC_CONCURRENCY if self._is_async else 1)

    async def fetch_replies(self, requests: Requests, on_reply: ReplyHandler) -> None:
        loop = asyncio.get_running_loop()

        async def call_function(texts: list[str]) -> Reply:
            if self._is_async or self._concurrency == 1:
                output = self._function(texts)
                await asyncio.sleep(0)  # Lets Ctrl-C cancel the run between batches.
            else:
                output = await loop.run_in_executor(threads, self._function, texts)
            return convert_reply(await output if inspect.isawaitable(output) else output)

        async def handle_batch(request_ids: tuple[int, ...]) -> None:
            output = await call_function([*requests[request_id] for request_id in request_ids])
            replies = [output] if self._is_ranking else output
            if not isinstance(replies, list) or len(replies) != len(request_ids):
                found = f"{len(replies):,}" if isinstance(replies, list) else "no list"
                raise InputError(
                    f"The model must return one reply for each of the {len(request_ids)} texts "
                    f"that it is given; got {found}.",
                    field="model",
                )
            for request_id, reply in zip(request_ids, replies, strict=True):
                on_reply(request_id, reply)

        batches = batched(requests, 1 if self._is_ranking else BATCH_SIZE, strict=False)
        with ThreadPoolExecutor(self._concurrency) as threads:
            await run_concurrently(handle_batch, batches, self._concurrency)
