"""A program that reads requests and writes replies as JSON Lines. It is started with no shell."""

import asyncio
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evenhand.counterfactual.models.protocol import Failure, ReplyHandler, Requests
from evenhand.counterfactual.replies import convert_reply, parse_json_object
from evenhand.exceptions import InputError, Parameter, quote_value

_MAX_LINE_BYTES = 16 << 20


class ProgramClient:
    """Every request is written at once, so the program chooses how many to work on together."""

    def __init__(self, arguments: Sequence[str], *, is_ranking: bool, timeout: float) -> None:
        if not arguments:
            raise InputError(t"{Parameter('command')} is empty.")
        # "python screen.py" is named for its script. Other arguments could be secrets.
        has_script = len(arguments) > 1 and os.path.isfile(arguments[1])  # noqa: PTH113
        self.name = Path(arguments[1 if has_script else 0]).name
        self.identity: object = [list(arguments), is_ranking]
        self._arguments = arguments
        self._is_ranking = is_ranking
        self._timeout = timeout

    async def fetch_replies(self, requests: Requests, on_reply: ReplyHandler) -> Failure | None:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *self._arguments, stdin=pipe, stdout=pipe, limit=_MAX_LINE_BYTES
            )
        except OSError as error:
            cause = f"Cannot start {quote_value(self.name)}: {error.strerror}."
            raise InputError(cause, field="command") from None
        assert process.stdin and process.stdout
        writer = asyncio.create_task(self._write_requests(process.stdin, requests))
        pending_ids = set(requests)
        try:
            while pending_ids:
                async with asyncio.timeout(self._timeout):
                    try:
                        line = await process.stdout.readline()
                    except ValueError:
                        description = f"the program wrote a line of over {_MAX_LINE_BYTES:,} bytes"
                        return Failure(description, is_interruption=True)
                    if not line:
                        status = await process.wait()
                        description = f"the program exited with status {status}"
                        return Failure(description, is_interruption=status != 0)
                entry = parse_json_object(line)
                if isinstance(entry.get("id"), int) and entry["id"] in pending_ids:
                    pending_ids.remove(entry["id"])
                    on_reply(entry["id"], convert_reply(entry.get("reply", entry.get("score"))))
            with suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), self._timeout)
        except TimeoutError:
            description = f"the program wrote nothing for {self._timeout:g} s (it must flush)"
            return Failure(description, is_interruption=True)
        finally:
            writer.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        return None

    async def _write_requests(self, stdin: asyncio.StreamWriter, requests: Requests) -> None:
        with suppress(ConnectionError):  # The reader reports an early exit.
            for request_id, texts in requests.items():
                content = {"texts": texts} if self._is_ranking else {"text": texts[0]}
                stdin.write(json.dumps({"id": request_id, **content}).encode() + b"\n")
                await stdin.drain()
            stdin.close()
