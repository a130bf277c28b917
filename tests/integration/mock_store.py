"""A store on loopback that answers as S3 or Azure would, for what the real S3 server cannot show."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from loopback import require_loopback_only

_DATE = "Thu, 01 Jan 2026 00:00:00 GMT"


class MockStore(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects = {}
        # Keys that are folders of Azure's hierarchical namespace.
        self.folders = set()
        self.requests = []
        # Sees each request first. If it returns a status and an error code, they are the answer.
        self.refuse = lambda request: None

    def s3(self, **options):
        return {"aws_endpoint_url": self.url, "max_retries": 0, **options}

    def azure(self, **options):
        return {"azure_storage_endpoint": self.url, "azure_storage_account_name": "lab", "max_retries": 0, **options}

    @contextmanager
    def running(self):
        require_loopback_only()
        with self:
            threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield self
            finally:
                self.shutdown()


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.query, self.key = dict(parse_qsl(url.query)), unquote(url.path).lstrip("/").partition("/")[2]
        self.server.requests.append(self)
        if refusal := self.server.refuse(self):
            self._answer(refusal[0], f"<Error><Code>{refusal[1]}</Code></Error>".encode())
        elif "list-type" in self.query or "comp" in self.query:
            self._answer(200, self._listing().encode())
        elif self.key in self.server.folders:
            self._answer(200, b"", {"x-ms-resource-type": "directory"})
        elif (content := self.server.objects.get(self.key)) is None:
            self._answer(404, b"")
        elif "Range" in self.headers:
            first, last = map(int, self.headers["Range"].partition("=")[2].split("-"))
            self._answer(206, content[first : last + 1], {"Content-Range": f"bytes {first}-{last}/{len(content)}"})
        else:
            self._answer(200, content)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass

    def _listing(self):
        sizes = dict.fromkeys(self.server.folders, 0) | {key: len(data) for key, data in self.server.objects.items()}
        listed = sorted(item for item in sizes.items() if item[0].startswith(self.query.get("prefix", "")))
        if "list-type" in self.query:
            entry = "<Contents><Key>{}</Key><Size>{}</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            return f"<ListBucketResult>{''.join(entry.format(*item) for item in listed)}</ListBucketResult>"
        blobs = "".join(
            f"<Blob><Name>{key}</Name><Properties><Last-Modified>{_DATE}</Last-Modified>"
            f"<Content-Length>{size}</Content-Length><Content-Type>text/plain</Content-Type>"
            f"<ResourceType>{'directory' if key in self.server.folders else 'file'}</ResourceType></Properties></Blob>"
            for key, size in listed
        )
        return f"<EnumerationResults><Blobs>{blobs}</Blobs></EnumerationResults>"

    def _answer(self, status, body, headers=None):
        self.send_response(status)
        etag = f'"{len(self.server.objects.get(self.key, b""))}"'
        for header in {"Content-Length": len(body), "Last-Modified": _DATE, "ETag": etag, **(headers or {})}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
