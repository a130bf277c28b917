"""Stands between a client and the S3 server, to count, delay and refuse reads."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from s3_server import PORT, storage_options


@dataclass(eq=False)
class Request:
    method: str
    target: str
    client_port: int
    response_bytes: int = 0

    @property
    def is_listing(self):
        return "list-type=" in self.target


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.options = storage_options(self.server_address[1])
        self.delay = delay
        self.requests = []
        self.most_at_once = 0
        # Sees each request first. If it returns bytes, they are the answer, and the connection closes.
        self.intercept = lambda request: None
        self._at_once = 0
        self._lock = threading.Lock()

    @property
    def response_bytes(self):
        return sum(request.response_bytes for request in self.requests)

    @contextmanager
    def running(self):
        with self:
            threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield self
            finally:
                self.shutdown()

    def admit(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        time.sleep(self.delay)
        with self._lock:
            self._at_once -= 1


def answer(status, body="", *headers):
    head = [f"HTTP/1.1 {status} -", "Connection: close", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*head, "", body]).encode()


def refusal(status, code, message=""):
    return answer(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>")


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with (
            suppress(ConnectionError),
            socket.create_connection(("127.0.0.1", PORT)) as upstream,
            upstream.makefile("rb") as replies,
        ):
            while head := _read_head(self.rfile):
                method, target, _ = head[0].decode().split()
                request = Request(method, target, self.client_address[1])
                self.server.admit(request)
                if (reply := self.server.intercept(request)) is not None:
                    self.wfile.write(reply)
                    return
                upstream.sendall(b"".join([*head, b"\r\n"]))
                response = _read_response(replies, method)
                request.response_bytes = len(response)
                self.wfile.write(response)


def _read_head(stream):
    lines = []
    while (line := stream.readline()).strip():
        lines.append(line)
    return lines


def _headers(head):
    fields = (line.decode().partition(":") for line in head[1:])
    return {name.lower(): value.strip() for name, _, value in fields}


def _read_response(stream, method):
    head = _read_head(stream)
    parts, headers = [*head, b"\r\n"], _headers(head)
    if method == "GET" and headers.get("transfer-encoding") == "chunked":
        size = None
        while size != 0:
            line = stream.readline()
            size = int(line, 16)
            parts += [line, stream.read(size + 2)]
    elif method == "GET":
        parts.append(stream.read(int(headers.get("content-length", 0))))
    return b"".join(parts)
