"""Carries requests from a loopback socket to a function, and its replies back."""

import gzip
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from tests.fakes.github.wire import Request


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        content = self._content(headers)
        reply = None
        if content is not None:
            reply = self.server.answer(Request(self.command, self.path, headers, content))
        if reply is None:
            self.close_connection = True
            return
        content = reply.content
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(content)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _content(self, headers):
        """None if the client died while sending it."""
        if headers.get("transfer-encoding") == "chunked":
            chunks = []
            while (line := self.rfile.readline().strip()) != b"0":
                if not line:
                    return None
                chunks.append(self.rfile.read(int(line, 16) + 2)[:-2])
            self.rfile.readline()
            content = b"".join(chunks)
        else:
            size = int(headers.get("content-length", 0))
            if len(content := self.rfile.read(size)) < size:
                return None
        return gzip.decompress(content) if headers.get("content-encoding") == "gzip" else content

    def log_message(self, *_):
        pass


class LoopbackServer(socketserver.ThreadingTCPServer):
    """`answer(request)` gives a Reply, or None to drop the connection."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._connections = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self):
        # `serve_forever` polls, which makes every test wait for it to stop.
        while not self._stopping:
            self.handle_request()

    def process_request(self, request, client_address):
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def stop(self):
        self._stopping = True
        socket.create_connection(self.server_address).close()
        self._thread.join()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
