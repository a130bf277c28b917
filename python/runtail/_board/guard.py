"""Who may ask the server anything. On a login node, every other user can reach its port."""

import ipaddress
import secrets
import socket

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    # Plotly's parallel coordinates compile their shaders with `eval`.
    "content-security-policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


class Guard:
    """Lets a request through only with the token or its cookie, and under one of the server's own names."""

    def __init__(self, host: str, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        #: Opens the board once. It goes to the browser on a command line, which other users can read.
        self.ticket: str | None = secrets.token_urlsafe(24)
        self._names = {"localhost", host.lower()}
        self.is_public = not _is_loopback(host)
        if self.is_public:
            self._names |= {socket.gethostname().lower(), socket.getfqdn().lower()}
        # A browser sends a host's cookies to all its ports.
        self._cookie = f"runtail-{port}"

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    message["headers"] = [*message["headers"], *((k.encode(), v.encode()) for k, v in _HEADERS.items())]
                await send(message)

            await (self._objection(Request(scope)) or app)(scope, receive, send_with_headers)

        return guarded

    def _objection(self, request: Request) -> Response | None:
        if not self._is_own(request.headers.get("host", "")):
            return PlainTextResponse("This board does not answer to that host name.", 403)
        given = request.query_params.get("token", "")
        has_ticket = self.ticket is not None and _is_same(given, self.ticket)
        if has_ticket:
            self.ticket = None
        if (has_ticket or _is_same(given, self.token)) and request.scope["path"] == "/":
            # The token leaves the address bar, so that a link to a view can be shown to anyone.
            response = RedirectResponse("./", 303)
            response.set_cookie(self._cookie, self.token, httponly=True, samesite="lax")
            return response
        if _is_same(given, self.token) or _is_same(request.cookies.get(self._cookie, ""), self.token):
            return None
        return PlainTextResponse("Open the link that `runtail serve` has printed: it holds the token.", 403)

    def _is_own(self, header: str) -> bool:
        """Any port will do, since a tunnel has its own. A stranger's site can point a name here, but not a number."""
        name = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
        return name.lower() in self._names or _is_loopback(name) or (self.is_public and _address(name) is not None)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
