"""The real download path, against a server on loopback."""

import gzip
import os
import shutil
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gpbench import GpbenchError
from gpbench.datasets.catalog import download
from gpbench.datasets.catalog.problems import Entry, File, Source

CONTENT = gzip.compress(b"x\ttarget\n" + b"".join(b"%d\t%d\n" % (i, i * i) for i in range(500)), mtime=0)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.split("/")[1]
        self.server.requests.append(kind)
        if kind == "missing" or (kind == "flaky" and self.server.requests.count(kind) == 1):
            return self.send_error(404 if kind == "missing" else 503)
        if kind == "busy" and self.server.requests.count(kind) == 1:
            self.send_response(429)
            self.send_header("Retry-After", self.server.retry_after)
            return self.end_headers()
        if kind.startswith("unsized"):
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(CONTENT if kind == "unsized-once" and self.server.requests[1:] else CONTENT[:100])
        body = {"stub": b"version https://git-lfs", "half": CONTENT[: len(CONTENT) // 2]}.get(kind, CONTENT)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if kind in ("cut", "stall") else body)
        return self.server.finished.wait(30) if kind == "stall" else None

    def do_CONNECT(self):
        self.server.requests.append("tunnel")
        self.send_error(403)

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


def entry(server, *kinds, scheme="http"):
    urls = [f"{scheme}://127.0.0.1:{server.server_port}/{kind}/{kind}.tsv.gz" for kind in kinds]
    return Entry(
        description="", sources=[Source(files=[File(urls=[url], sha256=sha256(CONTENT).hexdigest())]) for url in urls]
    )


def cached():
    return [path for path in Path("data").rglob("*") if path.is_file()]


def test_a_file_is_fetched_once_and_an_edit_of_it_is_never_replaced(server):
    for _ in range(2):
        download.fetch("demo", entry(server, "good"))
    assert server.requests == ["good"]
    cached()[0].write_bytes(b"my corrections")
    with pytest.raises(GpbenchError, match=r"good\.tsv\.gz is not demo as published.*move or delete it"):
        download.fetch("demo", entry(server, "good"))
    assert [path.read_bytes() for path in cached()] == [b"my corrections"]
    cached()[0].unlink()
    download.fetch("demo", entry(server, "good"))
    assert [path.read_bytes() for path in cached()] == [CONTENT]


@pytest.mark.parametrize(
    ("kinds", "requests"),
    [
        (["missing", "good"], ["missing", "good"]),
        (["flaky", "good"], ["flaky"] * 2),
        (["unsized-once"], ["unsized-once"] * 2),
    ],
)
def test_a_404_falls_back_and_a_passing_fault_is_retried(server, kinds, requests):
    download.fetch("demo", entry(server, *kinds))
    assert server.requests == requests
    assert [path.read_bytes() for path in cached()] == [CONTENT]


@pytest.mark.parametrize(
    ("kind", "cause", "tries"),
    [
        ("stub", "checksum", 1),
        ("half", "checksum", 1),
        ("cut", "was cut", 3),
        ("unsized", "was cut", 3),
        ("stall", "no answer", 3),
    ],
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


def test_a_mirror_never_touches_the_network(server, monkeypatch):
    monkeypatch.setenv("GPBENCH_MIRROR", "mirror")
    with pytest.raises(GpbenchError, match="not in the mirror"):
        download.fetch("demo", entry(server, "good"))
    assert not server.requests


@pytest.mark.parametrize(("header", "wait"), [("7", 7), ("date", 30), ("soon", 0)])
def test_retry_after_is_obeyed(server, monkeypatch, header, wait):
    server.retry_after = formatdate(time.time() + wait, usegmt=True) if header == "date" else header
    pauses = []
    monkeypatch.setattr(download.time, "sleep", pauses.append)
    download.fetch("demo", entry(server, "busy"))
    assert pauses == [pytest.approx(wait, abs=3)]


def test_a_long_retry_after_is_neither_sat_out_nor_ignored(server):
    server.retry_after = "3600"
    with pytest.raises(GpbenchError, match="HTTP 429, and it asks for a wait of 3,600 s"):
        download.fetch("demo", entry(server, "busy"))
    assert server.requests == ["busy"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_bad_certificate_is_named_and_the_remedy_works(server, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{command} {names}".split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], server_side=True), None)
    with pytest.raises(GpbenchError, match=r"certificate is not trusted: self.signed.*REQUESTS_CA_BUNDLE"):
        download.fetch("demo", entry(server, "good", scheme="https"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "cert.pem")
    download.fetch("demo", entry(server, "good", scheme="https"))
    assert [path.read_bytes() for path in cached()] == [CONTENT]


def test_a_proxys_refusal_is_named(server, monkeypatch):
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{server.server_port}")
    with pytest.raises(GpbenchError, match=r"the proxy refused with HTTP 403.*https_proxy"):
        download.fetch("demo", entry(server, "good", scheme="https"))
    assert server.requests == ["tunnel"]


@pytest.mark.parametrize("umask", [0o077, 0o002])
def test_a_download_obeys_the_umask(server, umask):
    before = os.umask(umask)
    try:
        download.fetch("demo", entry(server, "good"))
    finally:
        os.umask(before)
    assert cached()[0].stat().st_mode & 0o777 == 0o666 & ~umask
