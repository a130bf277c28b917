"""The guard in front of everything that starts Ray, an S3 client or a tracker."""

from pathlib import Path


def require_loopback_only():
    routes = Path("/proc/net/route")
    if not routes.exists() or routes.read_text().splitlines()[1:]:
        raise RuntimeError("this must run under scripts/loopback-only, as it does in `make test-integration`")
