"""An HTTP proxy on loopback that records requests, delays them and makes them fail.

    with Proxy(server_port) as proxy:              # give the product proxy.url
        proxy.on("PUT", r"0001\\.json", lose_reply)  # the next one that matches
        proxy.on("GET", "", answer(503), times=3)
        ...
        assert proxy.seen("PUT", "_delta_log") == [...]

A fault is any function of (request, forward) that returns a Reply, or None to reset the
connection; `forward(request)` asks the real server. Without a server, faults are all there is.
"""

import http.client
import itertools
import re
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ALWAYS = float("inf")
_HOP_BY_HOP = ("connection", "keep-alive", "transfer-encoding", "expect")


@dataclass
class Request:
    method: str
    target: str  # the path and query, as they were sent
    headers: dict = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)
    connection: int = field(repr=False)
    round_trip: int = 0  # 1 + that of the latest request answered before this one came
    status: int | None = None


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_short: bool = False


def answer(status, body=b"", headers=None):
    """Replies without asking the server."""
    encoded = body.encode() if isinstance(body, str) else body
    return lambda _request, _forward: Reply(status, encoded, dict(headers or {}))


def answer_after(status, body=b""):
    """Lets the server act, then replies with something else."""

    def fault(request, forward):
        forward(request)
        return answer(status, body)(request, forward)

    return fault


def reset(_request, _forward):
    """Drops the connection before the server hears of the request."""


def lose_reply(request, forward):
    """Lets the server act, then drops the connection."""
    forward(request)


def cut_reply(request, forward):
    """Drops the connection half-way through the server's reply."""
    reply = forward(request)
    reply.cut_short = True
    return reply


@dataclass
class _Rule:
    method: str
    pattern: str
    fault: object
    times: float
    skip: int


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.number = next(self.server.proxy.connections)

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def serve(self):
        headers = {k.lower(): v for k, v in self.headers.items() if k.lower() not in _HOP_BY_HOP}
        request = Request(self.command, self.path, headers, self.read_body(), self.number)
        reply = self.server.proxy.handle(request)
        if reply is not None:
            self.send(reply)
        if reply is None or reply.cut_short:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True

    def send(self, reply):
        headers = {k.lower(): v for k, v in reply.headers.items() if k.lower() not in _HOP_BY_HOP}
        if self.command != "HEAD" or "content-length" not in headers:
            headers["content-length"] = str(len(reply.body))
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut_short else reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = do_CONNECT = serve  # noqa: N815


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """A client may hang up at any time; other errors are ours, and are printed."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


def certified(name):
    """A server's side of TLS, whose certificate is in the file `name`."""
    make = f"openssl req -x509 -newkey ed25519 -nodes -keyout key -out {name} -subj /CN={name}"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(name, "key")
    return tls


class Proxy:
    def __init__(self, server_port=None, tls=None):
        """`tls` is an ssl.SSLContext, to be reached by https."""
        self.server_port = server_port
        self.latency = 0.0  # seconds added to each request
        self.requests = []
        self.connections = itertools.count()
        self._rules = []
        self._answered = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.proxy = self
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def on(self, method, pattern, fault, times=1, skip=0):
        """Applies `fault` to so many requests whose method and target the two regular expressions
        find, after letting `skip` of them by. The first rule that applies wins."""
        with self._lock:
            self._rules.append(_Rule(method, pattern, fault, times, skip))

    def clear(self):
        """Forgets the rules, and the requests so far."""
        with self._lock:
            self._rules, self.requests, self._answered = [], [], 0

    def seen(self, method="", pattern=""):
        return [r for r in list(self.requests) if _matches(method, pattern, r)]

    @property
    def round_trips(self):
        """The longest run of requests in which each came after the one before was answered."""
        return max((request.round_trip for request in self.requests), default=0)

    def forward(self, request):
        """Asks the server. The Host header stays, so signatures hold."""
        if self.server_port is None:
            return Reply(404)
        server = http.client.HTTPConnection("127.0.0.1", self.server_port, timeout=120)
        try:
            server.request(request.method, request.target, request.body or None, request.headers)
            reply = server.getresponse()
            return Reply(reply.status, reply.read(), dict(reply.getheaders()))
        finally:
            server.close()

    def handle(self, request):
        with self._lock:
            request.round_trip = self._answered + 1
            self.requests.append(request)
            fault = self._choose_fault(request)
        time.sleep(self.latency)
        reply = fault(request, self.forward) if fault else self.forward(request)
        with self._lock:
            request.status = reply and reply.status
            self._answered = max(self._answered, request.round_trip)
        return reply

    def _choose_fault(self, request):
        for rule in self._rules:
            if rule.times > 0 and _matches(rule.method, rule.pattern, request):
                rule.skip -= 1
                if rule.skip < 0:
                    rule.times -= 1
                    return rule.fault
        return None


def _matches(method, pattern, request):
    return re.search(method, request.method) and re.search(pattern, request.target)
