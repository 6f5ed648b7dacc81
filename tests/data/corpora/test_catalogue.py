"""The downloader, against a local server."""

import contextlib
import hashlib
import http.server
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from spmdp_gym import InputError
from spmdp_gym.data.corpora import catalogue, download, handwriting
from spmdp_gym.encoders.encoder import VectorCache
from tests.read_only import obeying_permissions, read_only

BODY = b"a corpus\n" * 1000


@pytest.fixture
def server(monkeypatch, tmp_path):
    """`send(stream)` writes the body of each answer. `busy` lists the refusals that come first."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            served.clients.add(self.client_address)
            if served.busy:
                status, wait = served.busy.pop(0)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                if wait:
                    self.send_header("Retry-After", wait)
                self.end_headers()
                return
            self.send_response(served.status)
            if served.length:
                self.send_header("Content-Length", str(served.length))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                served.send(self.wfile)

        def log_message(self, *_):
            pass

    served = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.requests, served.status, served.length = [], 200, len(BODY)
    served.send = lambda stream: stream.write(BODY)
    served.busy, served.clients = [], set()
    url, checksum = f"http://127.0.0.1:{served.server_port}", hashlib.sha256(BODY).hexdigest()
    files = [catalogue.File(f"movies/{n}/x", len(BODY), checksum, f"{url}/{n}") for n in "ab"]
    monkeypatch.setattr(catalogue, "manifest", lambda: files)
    monkeypatch.delenv(catalogue.VARIABLE, raising=False)
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def fetching(prefix=(), **variables):
    """Another process that fetches from the same server, and prints the folder."""
    code = (
        "from spmdp_gym.data.corpora import catalogue\n"
        "from spmdp_gym.data.corpora.catalogue import File\n"
        f"catalogue.manifest = lambda: {catalogue.manifest()!r}\n"
        "print(catalogue.fetch('movies'))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*prefix, sys.executable, "-c", code], env=os.environ | variables, **pipes
    )


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_corpus_is_downloaded_once_and_again_only_if_damaged(server):
    folder = catalogue.fetch("movies")
    catalogue.fetch("movies")
    assert server.requests == ["/a", "/b"]
    (folder / "b/x").write_text("altered")
    catalogue.fetch("movies")
    assert server.requests == ["/a", "/b", "/b"]
    assert (folder / "b/x").read_bytes() == BODY


def without_end(stream):
    while True:
        stream.write(BODY)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 404}, "the server answered 404"),
        ({"send": lambda stream: stream.write(BODY[:50])}, "the connection was cut"),
        ({"send": lambda stream: threading.Event().wait(0.6)}, "the connection was cut"),
        ({"send": lambda stream: stream.write(BODY.upper())}, "the checksum does not match"),
        ({"send": without_end, "length": None}, "the server sends more than the file holds"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(
    server, tmp_path, monkeypatch, answer, cause
):
    vars(server).update(answer)
    monkeypatch.setattr(download, "_SILENCE", 0.4)
    with pytest.raises(InputError) as error:
        catalogue.fetch("movies")
    assert str(error.value).startswith(
        f"Could not download movies ({cause}). Running again resumes"
    )
    assert f"/a as {tmp_path / 'movies/a/x'}, and likewise 1 more" in str(error.value)
    assert files_in(tmp_path) == {}


def test_a_server_that_is_down_is_named_as_the_cause(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="the server cannot be reached"):
        catalogue.fetch("movies")


def test_a_connection_that_is_cut_now_and_then_is_tried_again(server):
    server.send = lambda stream: stream.write(BODY[:50] if len(server.requests) % 2 else BODY)
    assert files_in(catalogue.fetch("movies")) == {"a/x": BODY, "b/x": BODY}
    assert server.requests == ["/a", "/a", "/b", "/b"]


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    return waits


def test_a_busy_server_is_waited_for_on_one_connection(server, waits, caplog):
    server.RequestHandlerClass.protocol_version = "HTTP/1.1"
    server.busy = [(429, "7"), (503, None), (503, "soon")]
    assert files_in(catalogue.fetch("movies")) == {"a/x": BODY, "b/x": BODY}
    assert (server.requests, len(server.clients)) == (["/a"] * 4 + ["/b"], 1)
    assert waits == [7, 2, 4]
    assert caplog.messages == ["The server is busy. Trying again in 7 s."]


@pytest.mark.parametrize(
    ("busy", "cause"),
    [([(503, None)] * 7, "answered 503"), ([(429, "3600")], "asks us to wait 60 minutes")],
)
def test_a_download_that_the_server_ends_is_resumed_by_the_next_run(server, waits, busy, cause):
    def send_then_refuse(stream):
        server.busy = list(busy)
        stream.write(BODY)

    server.send = send_then_refuse
    with pytest.raises(InputError, match=f"{cause}.*Running again resumes"):
        catalogue.fetch("movies")
    assert files_in(catalogue.fetch("movies")) == {"a/x": BODY, "b/x": BODY}
    assert server.requests.count("/a") == 1 and sum(waits) <= 62


def test_cached_files_follow_the_umask(server, tmp_path):
    usual = os.umask(0o002)
    try:
        folder = catalogue.fetch("movies")
        VectorCache(tmp_path / "vectors").put([["a"]], [np.ones((1, 2))])
    finally:
        os.umask(usual)
    modes = [path.stat().st_mode & 0o777 for path in (folder, folder / "a/x", tmp_path / "vectors")]
    assert modes == [0o775, 0o664, 0o664]


def test_two_processes_download_the_same_file_at_once(server, tmp_path):
    both = threading.Barrier(2, timeout=60)

    def send(stream):
        stream.write(BODY[:5000])
        if len(server.requests) <= 2:
            both.wait()
        stream.write(BODY[5000:])

    server.send = send
    for process in [fetching(), fetching()]:
        assert process.communicate()[0].strip() == str(tmp_path / "movies")
    assert server.requests[:2] == ["/a", "/a"]
    assert files_in(tmp_path) == {"movies/a/x": BODY, "movies/b/x": BODY}


def test_a_read_only_home_downloads_once_to_a_temporary_folder(server, tmp_path):
    home, temporary = tmp_path / "home", tmp_path / "tmp"
    home.mkdir()
    temporary.mkdir()
    variables = {"HOME": str(home), "TMPDIR": str(temporary), "SPMDP_GYM_CACHE": ""}
    variables["XDG_CACHE_HOME"] = str(home / ".cache")
    with read_only(home):
        first, second = (fetching(obeying_permissions(), **variables).communicate() for _ in "12")
    assert first[0] == second[0] == f"{temporary}/spmdp-gym-{os.getuid()}/movies\n"
    assert "cannot be written, so the cache is" in first[1] and second[1] == ""
    assert server.requests == ["/a", "/b"]


def test_a_read_only_cache_that_has_the_corpus_is_used(server, tmp_path):
    folder = catalogue.fetch("movies")
    with read_only(tmp_path):
        assert fetching(obeying_permissions()).communicate() == (f"{folder}\n", "")


def test_the_data_variable_is_only_read(server, tmp_path, monkeypatch):
    monkeypatch.setenv(catalogue.VARIABLE, str(tmp_path / "mine"))
    with pytest.raises(InputError, match=r"mine/movies/a/x is missing.*Save http"):
        catalogue.fetch("movies")
    assert (server.requests, list(tmp_path.iterdir())) == ([], [])


def test_the_data_command_downloads_and_shows_terms(server, spmdp):
    assert "movies (0.0 MB, not downloaded)" in spmdp("data").out
    assert spmdp("data", "download", "TreeTransform-Movies-v0").code == 0
    assert "movies (0.0 MB, present)" in spmdp("data").out
    assert "Research use only" in spmdp("data").out
    assert len(spmdp("data", "files", "movies").out.splitlines()) == 2


def test_every_corpus_but_the_bundled_one_has_files():
    assert [name for name in catalogue.CORPORA if not catalogue.files_of(name)] == ["ocr-letters"]


def test_the_bundled_corpus_is_what_packing_its_source_gives(tmp_path):
    source = catalogue.data_root() / "ocr-letters/letter.data.gz"
    if not source.exists():
        pytest.skip("the source of the handwriting corpus is not here")
    handwriting.pack(source, tmp_path / "packed.npz")
    with np.load(tmp_path / "packed.npz") as again, np.load(handwriting.PACKED) as bundled:
        assert all(np.array_equal(again[name], bundled[name]) for name in bundled.files)
