"""The downloader, against a local server."""

import hashlib
import http.server
import threading

import numpy as np
import pytest

from spmdp_gym import InputError
from spmdp_gym.data import catalogue, handwriting

BODY = b"a corpus\n" * 1000


@pytest.fixture
def server(monkeypatch, tmp_path):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.status)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *_):
            pass

    served = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    served.requests, served.status, served.body = 0, 200, BODY
    url, checksum = f"http://127.0.0.1:{served.server_port}", hashlib.sha256(BODY).hexdigest()
    files = [catalogue.File(f"movies/{n}/x", len(BODY), checksum, f"{url}/{n}") for n in "ab"]
    monkeypatch.setattr(catalogue, "_manifest", lambda: files)
    monkeypatch.delenv(catalogue.VARIABLE, raising=False)
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def test_a_corpus_is_downloaded_once_and_again_only_if_damaged(server):
    folder = catalogue.fetch("movies")
    catalogue.fetch("movies")
    assert server.requests == 2
    (folder / "b/x").write_text("altered")
    catalogue.fetch("movies")
    assert server.requests == 3
    assert (folder / "b/x").read_bytes() == BODY


@pytest.mark.parametrize(("status", "body"), [(404, BODY), (200, BODY[:50]), (200, BODY.upper())])
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(
    server, tmp_path, status, body
):
    server.status, server.body = status, body
    with pytest.raises(InputError) as error:
        catalogue.fetch("movies")
    assert f"/a as {tmp_path / 'movies/a/x'}, and likewise 1 more" in str(error.value)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_data_variable_is_only_read(server, tmp_path, monkeypatch):
    monkeypatch.setenv(catalogue.VARIABLE, str(tmp_path / "mine"))
    with pytest.raises(InputError, match=r"mine/movies/a/x is missing.*Save http"):
        catalogue.fetch("movies")
    assert (server.requests, list(tmp_path.iterdir())) == (0, [])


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
