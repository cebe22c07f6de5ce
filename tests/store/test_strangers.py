"""A --server that is not clbench."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture
def stranger(request):
    status, kind, body = request.param

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("stranger", "command"),
    [
        ((200, "text/html", b"<p>Log in"), "export -"),
        ((200, "text/html", b"<p>Log in"), "leaderboard"),
        ((200, "application/json", b'{"ok": true}'), "outliers"),
        ((200, "application/json", b"[1]"), "failures"),
        ((404, "application/json", b'{"detail": "Not Found"}'), "leaderboard"),
    ],
    indirect=["stranger"],
)
def test_another_kind_of_server_is_called_that(clbench, stranger, command):
    status, out, err = clbench(*command.split(), "--server", stranger)
    assert (status, out) == (1, "")
    assert err.endswith(f"{stranger} does not answer as a clbench server.")
