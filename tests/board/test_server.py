"""`runtail serve` over HTTP: whom it answers, and what."""

import http.client
import json
import signal
import socket
import sys
from urllib.parse import urlsplit

import pytest

from boards import lines_of, serving
from commands import failure
from reading import write
from sweeps import ASHA, write_values

PATHS = [("GET", "/"), ("GET", "/board.js"), ("GET", "/plotly.js"), ("POST", "/ask/state"), ("GET", "/nothing")]


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write(folder / "outside/metrics.csv", "step,secret\n1,42\n2,43\n")
    with serving(write_values(folder / "sweep", a=[1, 2], b=[3])) as (_, link):
        yield urlsplit(link)


def fetch(link, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(link.hostname, link.port, timeout=60)
    connection.request(method, path, json.dumps(body or {}) if method == "POST" else None, headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response, content


def ask(link, question, body):
    response, content = fetch(link, "POST", f"/ask/{question}?{link.query}", body)
    return response.status, json.loads(content)


def test_the_link_is_local_and_trades_its_token_for_a_cookie(link):
    response, _ = fetch(link, "GET", f"/?{link.query}")
    cookie = response.headers["set-cookie"]
    assert (link.hostname, response.status, response.headers["location"]) == ("127.0.0.1", 303, "./")
    assert all(word in cookie.lower() for word in ("httponly", "samesite"))
    # A tunnel has a port of its own.
    response, page = fetch(link, "GET", "/", Cookie=cookie.partition(";")[0], Host="localhost:9")
    assert (response.status, b"board.js" in page) == (200, True)
    assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize(("method", "path"), PATHS)
@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%C3%A9"])
def test_nothing_is_served_without_the_token(link, method, path, query):
    response, content = fetch(link, method, path + query, Cookie=f"runtail-{link.port}=wrong")
    assert (response.status, response.headers["set-cookie"], len(content) < 100) == (403, None, True)


@pytest.mark.parametrize(("method", "path"), PATHS)
@pytest.mark.parametrize("host", ["example.com", "localhost.example.com:80", "127.0.0.1.example.com", "10.0.0.1", ""])
def test_nothing_is_served_under_a_foreign_host(link, method, path, host):
    response, _ = fetch(link, method, f"{path}?{link.query}", Host=host)
    assert (response.status, response.headers["set-cookie"]) == (403, None)


def test_nothing_is_served_from_outside_the_runs(link):
    for path in ("/../outside/metrics.csv", "/%2e%2e/outside/metrics.csv", "/a/result.json", "/board.js/../board.py"):
        assert fetch(link, "GET", f"{path}?{link.query}")[0].status == 404
    for run in ("../outside", "a/../../outside", "/etc"):
        assert ask(link, "run", {"run": run}) == (422, {"error": f"there is no run {run!r}"})
        assert ask(link, "panel", {"metric": "secret", "groups": [[run]]})[1]["lines"] == []


def test_it_answers_questions_and_goes_on_after_bad_ones(link):
    good = {"metric": "m", "groups": [["a"], ["b"]]}
    for bad in ({"groups": 3}, {"smooth": "x"}, {"smooth": -1}, {"band": "x"}, {"zoom": [1]}, {"pixels": None}):
        assert ask(link, "panel", good | bad)[0] in (400, 422)
    assert ask(link, "nothing", {})[0] == 400
    assert lines_of(ask(link, "panel", good)[1])["a"]["y"].tolist() == [1, 2]
    assert ask(link, "ranking", {})[1]["summary"].startswith("2 runs ranked by m")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT for another process")
def test_it_prints_only_the_link_and_ends_on_ctrl_c():
    with serving(ASHA) as (server, link):
        assert ask(urlsplit(link), "state", {})[0] == 200
        server.send_signal(signal.SIGINT)
        assert (server.stdout.read(), server.wait(30)) == ("", 130)


def test_a_port_that_is_taken_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in failure(capsys, "serve", ASHA, "--port", port)
