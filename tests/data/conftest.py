import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mlir_core.readers import catalog

COMMIT = catalog.PUBLIC["pacs"].revision


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content, start = self.server.files.get(self.path), int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        if self.server.busy:
            return self.send_error(self.server.busy.pop())
        if content is None:
            return self.send_error(404)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[start : len(content) // 2 if self.path == self.server.cut else None])

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def host(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.starts, server.cut, server.busy = {}, [], None, []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("MLIR_OFFLINE")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name, public in catalog.PUBLIC.items():
        address = public.host and f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(
            catalog.PUBLIC, name, replace(public, host=address, classes=2, rows=2 * len(public.domains) or 2)
        )
    yield server
    server.shutdown()
