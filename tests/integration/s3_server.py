"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from loopback import require_loopback_only

# The network namespace is ours alone, so every port is free.
PORT = 8333
BUCKET = "sweeps"
KEY_ID, SECRET = "dummy-key-id", "dummy-secret-key"
# Knows its password, and may do nothing.
STRANGER = {"aws_access_key_id": "stranger-key-id", "aws_secret_access_key": "stranger-secret-key"}


def storage_options(port=PORT):
    return {
        "aws_endpoint_url": f"http://127.0.0.1:{port}",
        "aws_region": "us-east-1",
        "aws_access_key_id": KEY_ID,
        "aws_secret_access_key": SECRET,
    }


def environment(port=PORT):
    return {name.upper(): value for name, value in storage_options(port).items()}


class Bucket:
    def __init__(self):
        # A server that has only just started may refuse a write.
        self.store = S3Store(
            BUCKET, config=storage_options(), client_options={"allow_http": True}, retry_config={"max_retries": 6}
        )

    def put(self, key, content):
        self.store.put(key, content, use_multipart=False)
        return f"s3://{BUCKET}/{key}"

    def upload(self, folder, key):
        def put(file):
            self.put(f"{key}/{file.relative_to(folder).as_posix()}", file.read_bytes())

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(put, filter(Path.is_file, folder.rglob("*"))))
        return f"s3://{BUCKET}/{key}"


@contextmanager
def serve():
    """Starts the server, and yields its one bucket."""
    require_loopback_only()
    if not shutil.which("weed"):
        raise RuntimeError("SeaweedFS's `weed` is not on PATH; `scripts/install-tools weed` puts it in .tools/bin")
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w") as log:
        Path(folder, "s3.json").write_text(json.dumps({"identities": _identities()}))
        flags = {
            "dir": folder,
            "ip": "127.0.0.1",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "filer.localSocket": f"{folder}/filer.sock",
            "s3": "true",
            "s3.port": PORT,
            "s3.config": f"{folder}/s3.json",
            "s3.localSocket": f"{folder}/s3.sock",
        }
        command = ["weed", f"-logdir={folder}", "server", *(f"-{name}={value}" for name, value in flags.items())]
        # The server shares its cores with the client, and by default spends half its time collecting garbage.
        variables = os.environ | {"GOGC": "800", "GOMEMLIMIT": "3GiB"}
        with subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log) as server:
            try:
                yield _when_ready(server, Path(log.name))
            finally:
                server.kill()


def _identities():
    def identity(key_id, secret, actions):
        return {"name": key_id, "credentials": [{"accessKey": key_id, "secretKey": secret}], "actions": actions}

    return [identity(KEY_ID, SECRET, ["Admin", "List", "Read", "Write"]), identity(*STRANGER.values(), [])]


def _when_ready(server, log):
    bucket = Bucket()
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            # An administrator's first write creates the bucket.
            bucket.put("ready", b"yes")
        except (BaseError, OSError):
            time.sleep(0.2)
        else:
            return bucket
    raise RuntimeError(f"the S3 server did not start:\n{log.read_text()[-2000:]}")
