"""TensorBoard's own Rust data server as a rival. It and its client run with no network but loopback."""

import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import polars as pl

LOOPBACK_ONLY = Path(__file__).resolve().parent.parent / "scripts" / "loopback-only"


class Loaded(NamedTuple):
    #: From starting the server until it had read every file.
    seconds: float
    #: `run`, `tag`, `step` and `value` of the points that it kept: a sample of up to 1,000 for each tag.
    points: pl.DataFrame


def load(folder: Path) -> Loaded:
    """Has the server load a folder once, with its defaults, under which it verifies no record's checksum."""
    return Loaded(*pickle.loads(subprocess.check_output([LOOPBACK_ONLY, sys.executable, __file__, folder])))


def _load_here(folder: str) -> tuple[float, pl.DataFrame]:
    from tensorboard_data_server import server_binary

    with tempfile.TemporaryDirectory() as scratch:
        port_file = Path(scratch, "port")
        flags = ["--host=127.0.0.1", "--port=0", f"--port-file={port_file}", "--reload=once", "--die-after-stdin", "-v"]
        start = time.perf_counter()
        with subprocess.Popen(
            [server_binary(), f"--logdir={folder}", *flags], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as server:
            if not any("Finished load cycle" in line for line in server.stderr):
                raise SystemExit("TensorBoard's data server ended before it had loaded")
            return time.perf_counter() - start, _points(int(port_file.read_text()))


def _points(port: int) -> pl.DataFrame:
    import grpc
    from tensorboard.data.grpc_provider import make_stub
    from tensorboard.data.proto.data_provider_pb2 import ReadScalarsRequest

    request = ReadScalarsRequest(plugin_filter={"plugin_name": "scalars"}, downsample={"num_points": 1000})
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.max_receive_message_length", -1)]) as channel:
        response = make_stub(channel).ReadScalars(request)
    return pl.concat(
        pl.DataFrame({"step": list(tag.data.step), "value": list(tag.data.value)}).with_columns(
            run=pl.lit(run.run_name), tag=pl.lit(tag.tag_name)
        )
        for run in response.runs
        for tag in run.tags
    )


if __name__ == "__main__":
    pickle.dump(_load_here(sys.argv[1]), sys.stdout.buffer)
