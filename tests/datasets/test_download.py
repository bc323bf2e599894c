"""The real download path, against a server on loopback."""

import gzip
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gpbench import GpbenchError
from gpbench.datasets import download
from gpbench.datasets.catalog import Entry, File, Source

CONTENT = gzip.compress(b"x\ttarget\n" + b"".join(b"%d\t%d\n" % (i, i * i) for i in range(500)), mtime=0)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.split("/")[1]
        self.server.requests.append(kind)
        if kind == "missing" or (kind == "flaky" and self.server.requests.count(kind) == 1):
            return self.send_error(404 if kind == "missing" else 503)
        body = {"stub": b"version https://git-lfs", "half": CONTENT[: len(CONTENT) // 2]}.get(kind, CONTENT)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if kind in ("cut", "stall") else body)
        return self.server.finished.wait(30) if kind == "stall" else None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("GPBENCH_MIRROR")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.finished = [], threading.Event()
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.finished.set()
        running.shutdown()


def entry(server, *kinds):
    urls = [f"http://127.0.0.1:{server.server_port}/{kind}/{kind}.tsv.gz" for kind in kinds]
    return Entry(
        description="", sources=[Source(files=[File(urls=[url], sha256=sha256(CONTENT).hexdigest())]) for url in urls]
    )


def cached():
    return [path for path in Path("data").rglob("*") if path.is_file()]


def test_a_file_is_fetched_once_and_again_if_damaged(server):
    for _ in range(2):
        download.fetch("demo", entry(server, "good"))
    assert server.requests == ["good"]
    cached()[0].write_bytes(b"damaged")
    download.fetch("demo", entry(server, "good"))
    assert [path.read_bytes() for path in cached()] == [CONTENT]


@pytest.mark.parametrize(
    ("kinds", "requests"), [(["missing", "good"], ["missing", "good"]), (["flaky", "good"], ["flaky"] * 2)]
)
def test_a_404_falls_back_and_a_passing_fault_is_retried(server, kinds, requests):
    download.fetch("demo", entry(server, *kinds))
    assert server.requests == requests
    assert [path.read_bytes() for path in cached()] == [CONTENT]


@pytest.mark.parametrize(
    ("kind", "cause", "tries"),
    [("stub", "checksum", 1), ("half", "checksum", 1), ("cut", "was cut", 3), ("stall", "no answer", 3)],
)
def test_what_is_not_the_data_is_never_cached(server, monkeypatch, kind, cause, tries):
    monkeypatch.setattr(download, "TIMEOUT", 0.5 if kind == "stall" else 30)
    with pytest.raises(GpbenchError, match=rf"cannot fetch demo \(.*{cause}.*save http.* as data/demo/{kind}.tsv.gz"):
        download.fetch("demo", entry(server, kind))
    assert server.requests == [kind] * tries
    assert not cached()


def test_a_file_put_in_place_by_hand_needs_no_network(server):
    Path("data/demo").mkdir(parents=True)
    Path("data/demo/missing.tsv.gz").write_bytes(CONTENT)
    download.fetch("demo", entry(server, "missing"))
    assert not server.requests


def test_a_mirror_never_touches_the_network(server):
    with pytest.raises(GpbenchError, match="not in the mirror"):
        download.fetch("demo", entry(server, "good"), Path("mirror"))
    assert not server.requests
