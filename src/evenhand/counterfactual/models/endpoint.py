"""An OpenAI-compatible chat or embeddings endpoint. The client retries and backs off."""

import asyncio
import importlib
import os
import sys
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from evenhand.config.features import CounterfactualSettings
from evenhand.counterfactual.models.protocol import (
    Failure,
    ReplyHandler,
    Requests,
    run_concurrently,
)
from evenhand.counterfactual.replies import Reply
from evenhand.exceptions import InputError, Parameter, import_optional

DEFAULT_CONCURRENCY = 8
MAX_RETRY_COUNT = 5
MAX_CONSECUTIVE_FAILURE_COUNT = 20
_DOCUMENT_PLACEHOLDER = "{document}"
_FATAL_STATUSES = (401, 403, 404)  # Every further call would get the same.
_REJECTION_STATUSES = (400, 413, 422)  # Once a call has worked, these are about one request.
_REFUSAL_CODES = ("content_filter", "context_length_exceeded", "invalid_prompt")
_MALFORMED_RESPONSE_ERRORS = (LookupError, TypeError, ValueError, ZeroDivisionError)
_MIN_SECRET_LENGTH = 8  # A shorter key is a placeholder, and could be part of any reply.


def validate_endpoint(url: str) -> None:
    """Raise InputError unless `url` is safe to store: an HTTP address with no secret in it."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or parts.username or parts.password or parts.query:
        raise InputError(
            t"{Parameter('endpoint')} must be an http or https address, such as "
            t"https://host/v1, with no password or query.",
            hint=t"The key is read from the environment: see {Parameter('api_key_variable')}.",
        )


class EndpointClient:
    def __init__(self, model: str, prompt: str, settings: CounterfactualSettings) -> None:
        self.name = model
        self.identity: object = [
            settings.endpoint,
            model,
            prompt,
            settings.reply == "similarity",
            settings.max_tokens,
        ]
        self._prompt = prompt
        self._settings = settings
        self._api_key = os.environ.get(settings.api_key_variable, "").strip()
        if not (self._api_key.isascii() and self._api_key.isprintable()):
            raise InputError(
                f"The key in {settings.api_key_variable} has a character that is not printable "
                "ASCII.",
                field="api_key_variable",
            )
        self._prompt_embedding: Any = None

    async def fetch_replies(self, requests: Requests, on_reply: ReplyHandler) -> Failure | None:
        openai = _import_openai()
        failure: Failure | None = None
        consecutive_failure_count = 0
        has_reply = False

        async def handle_request(request_id: int) -> None:
            nonlocal failure, consecutive_failure_count, has_reply
            if failure and failure.is_interruption:
                return
            try:
                reply = await self._fetch_reply(client, requests[request_id])
            except openai.APIError as error:
                if error.code in _REFUSAL_CODES:
                    on_reply(request_id, None)
                    return
                status = getattr(error, "status_code", None)
                consecutive_failure_count += not (has_reply and status in _REJECTION_STATUSES)
                is_outage = consecutive_failure_count >= MAX_CONSECUTIVE_FAILURE_COUNT
                if not (failure and failure.is_interruption):
                    is_interruption = is_outage or status in _FATAL_STATUSES
                    failure = Failure(_describe_failure(error), is_interruption)
            else:
                consecutive_failure_count = 0
                has_reply = True
                on_reply(request_id, reply)

        async with openai.AsyncOpenAI(
            base_url=self._settings.endpoint,
            api_key=self._api_key or "none",  # Local servers take any key.
            max_retries=MAX_RETRY_COUNT,
            timeout=self._settings.timeout,
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        ) as client:
            if self._settings.reply == "similarity":
                try:
                    self._prompt_embedding = await self._fetch_embedding(client, self._prompt)
                except openai.APIError as error:
                    return Failure(_describe_failure(error), is_interruption=True)
                except _MALFORMED_RESPONSE_ERRORS:
                    return Failure("the endpoint sent no embedding", is_interruption=True)
            concurrency = self._settings.concurrency or DEFAULT_CONCURRENCY
            # The analysis needs SciPy, which loads at no cost while the calls wait.
            await asyncio.gather(
                run_concurrently(handle_request, requests, concurrency),
                asyncio.to_thread(importlib.import_module, "scipy.special"),
            )
        return failure

    async def _fetch_reply(self, client: Any, texts: list[str]) -> Reply:
        try:
            if self._settings.reply == "similarity":
                embedding = await self._fetch_embedding(client, texts[0])
                return float(embedding @ self._prompt_embedding)
            body = {
                "model": self.name,
                "messages": [{"role": "user", "content": self._build_message(texts)}],
                **({"max_tokens": self._settings.max_tokens} if self._settings.max_tokens else {}),
            }
            # The typed methods spend more time on validation than a fast endpoint does on a reply.
            response = await client.post("/chat/completions", body=body, cast_to=object)
            content = response["choices"][0]["message"]["content"]
        except _MALFORMED_RESPONSE_ERRORS:
            return None
        if not isinstance(content, str):
            return None
        is_secret = len(self._api_key) >= _MIN_SECRET_LENGTH
        return content.replace(self._api_key, "[key]") if is_secret else content

    async def _fetch_embedding(self, client: Any, text: str) -> Any:
        body = {"model": self.name, "input": text, "encoding_format": "float"}
        response = await client.post("/embeddings", body=body, cast_to=object)
        vector = np.array(response["data"][0]["embedding"], dtype=float)
        return vector * (1 / float(np.linalg.norm(vector)))

    def _build_message(self, texts: list[str]) -> str:
        content = texts[0]
        if len(texts) > 1:
            numbered = (f"Candidate {number}:\n{text}" for number, text in enumerate(texts, 1))
            content = "\n\n".join(numbered)
        if _DOCUMENT_PLACEHOLDER in self._prompt:
            return self._prompt.replace(_DOCUMENT_PLACEHOLDER, content)
        return f"{self._prompt.rstrip()}\n\n{content}"


def _import_openai() -> ModuleType:
    """Import the client, but defer its 550 modules of typed responses, which take half a second."""
    mode = sys.get_lazy_imports()
    import_filter = sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: str(importer).startswith("openai.types"))
    sys.set_lazy_imports("all")
    try:
        return import_optional("openai", "llm")
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)


def _describe_failure(error: Exception) -> str:
    """Describe `error` without the server's text, which may quote the key or a document."""
    if status := getattr(error, "status_code", None):
        return f"the endpoint answered with HTTP status {status}"
    return f"the endpoint did not answer ({type(error).__name__})"
