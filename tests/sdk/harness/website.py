"""A site on the loopback address, for the servers whose every tool makes an HTTP request."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

WORD = "lighthouse"

RECEIVERS = json.dumps([{"name": WORD}])
ARTICLE = f"<html><body><article><p>{f'The {WORD} stands on a rock. ' * 20}</p></article></body></html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        is_alertmanager = self.path == "/api/v2/receivers"
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if is_alertmanager else "text/html")
        self.end_headers()
        self.wfile.write((RECEIVERS if is_alertmanager else ARTICLE).encode())


@contextmanager
def serve() -> Iterator[str]:
    """Yields the site's URL. Every page holds WORD."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        Thread(target=site.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}"
        finally:
            site.shutdown()
