"""Access control for every request, and security headers for every response."""

import secrets
import sys
import traceback

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECURITY_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def build_content_security_policy(*style_hashes: str) -> str:
    """Build a policy that allows only same-origin files and inline styles with `style_hashes`."""
    style_sources = "".join(f" 'sha256-{digest}'" for digest in style_hashes)
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self'{style_sources}; "
        "img-src 'self' data:; connect-src 'self'; form-action 'none'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )


class GuardMiddleware:
    """Rejects a request unless it has `token`, a loopback Host and a matching Origin.

    The token is the first segment of every path, since a cookie would also be sent to every other
    port of this machine.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app = app
        self.token = token
        port_suffix = "" if port == 80 else f":{port}"
        self.allowed_hosts = {f"127.0.0.1{port_suffix}", f"localhost{port_suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                headers.setdefault("content-security-policy", build_content_security_policy())
            await send(message)

        if reason := self._get_rejection_reason(scope):
            await PlainTextResponse(reason, 403)(scope, receive, send_with_headers)
            return
        try:
            await self.app({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)
        except Exception as error:
            # The message is omitted, since it may quote a cell.
            stack_trace = "".join(traceback.format_tb(error.__traceback__))
            print(f"{stack_trace}{type(error).__name__}: a fault in Evenhand", file=sys.stderr)

    def _get_rejection_reason(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        origin = headers.get("origin")
        if host not in self.allowed_hosts:
            return "Evenhand answers only at the address that it printed."
        is_safe_request = origin is None and scope["method"] in ("GET", "HEAD")
        if origin != f"http://{host}" and not is_safe_request:
            return "Evenhand accepts requests only from its own page."
        request_token = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(request_token.encode(), self.token.encode()):
            return (
                "This address is incomplete or out of date. Open the whole address that Evenhand "
                "printed when it started. It changes each time."
            )
        return None
