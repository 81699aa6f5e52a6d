"""What the stand-ins share: the server, a movable clock, injected faults and the record of money."""

import argparse
import heapq
import ipaddress
import itertools
import json
import random
import socket
import sys
import threading
import time
from collections import defaultdict, deque, namedtuple
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DAY = 24 * 60 * 60

Payment = namedtuple("Payment", "kind worker_id submission_id cents fee_cents")
Request = namedtuple("Request", "method path query headers body")
Reply = namedtuple("Reply", "status body headers")


class NotAllowed(Exception):
    """The platform's own site would not let a worker do this."""


def is_secure(url):
    """Whether a platform would send workers there. Plain HTTP passes on loopback, where tests run."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "http":
            return parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname).is_loopback
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # Headers and body are two writes, and Nagle would hold the second back for 40 ms.
    disable_nagle_algorithm = True

    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        url = urlsplit(self.path)
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        # A short body means that the client was killed while sending.
        reply = self.server.stand_in.respond(request) if len(body) == length else None
        if reply is None:
            self.close_connection = True
            return
        content = reply.body.encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, stand_in, port):
        self.stand_in = stand_in
        self.connections = set()
        self.crashes = []
        super().__init__(("127.0.0.1", port), Handler)

    def process_request(self, request, address):
        self.connections.add(request)
        super().process_request(request, address)

    def shutdown_request(self, request):
        self.connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            self.crashes.append(sys.exception())
            super().handle_error(request, address)


class StandIn:
    """Subclasses supply `respond(request)`, and `outage(status)` for a 429, 500 or 503 in their spelling."""

    def __init__(self, port=0):
        self.port = port
        self.calls = []
        self.paid = []
        self.messages = []
        self.down = False
        self.on_call = None
        # For an operation, a function from its reply's JSON to what is sent instead. Text is sent as it is.
        self.garble = {}
        # What can still be spent: money held for open places is already taken off.
        self.balance_cents = 1_000_000
        self._held = defaultdict(int)
        self._lock = threading.RLock()
        self._faults = defaultdict(deque)
        self._offset = 0
        self._timers = []
        self._order = itertools.count()
        self.chaos(0)

    def __enter__(self):
        self._server = Server(self, self.port)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        for connection in self._server.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        # To a client a crash looks like a lost reply, which it would quietly retry.
        if self._server.crashes:
            raise self._server.crashes[0]

    def fail_next(self, operation, how, times=1):
        if how not in ("throttle", "fail", "lose"):
            raise ValueError(f"Unknown fault {how!r}")
        with self._lock:
            self._faults[operation].extend([how] * times)

    def chaos(self, share, seed=0):
        with self._lock:
            self._share, self._dice = share, random.Random(seed)

    def now(self):
        return time.time() + self._offset

    def advance(self, seconds):
        with self._lock:
            self._offset += seconds
            self._catch_up()

    @contextmanager
    def current(self):
        """Lock the state, with everything that was due by now done."""
        with self._lock:
            self._catch_up()
            yield

    def _at(self, moment, action):
        heapq.heappush(self._timers, (moment, next(self._order), action))

    def _catch_up(self):
        while self._timers and self._timers[0][0] <= self.now():
            heapq.heappop(self._timers)[2]()

    def _hold(self, key, cents):
        self.balance_cents -= cents - self._held[key]
        self._held[key] = cents

    def _pay(self, payment):
        self.balance_cents -= payment.cents + payment.fee_cents
        self.paid.append(payment)

    def _fault(self, operation):
        if self._faults[operation]:
            return self._faults[operation].popleft()
        if self._dice.random() < self._share:
            return self._dice.choice(["throttle", "lose"])
        return None

    def _call(self, operation, act):
        """Run one API call through the faults. None stands for a reply that is lost."""
        with self.current():
            self.calls.append(operation)
            if self.down:
                return self.outage(503)
            fault = self._fault(operation)
            if fault in ("throttle", "fail"):
                return self.outage(429 if fault == "throttle" else 500)
            reply = act()
            self._catch_up()
            if operation in self.garble and reply.status < 300:
                body = self.garble[operation](json.loads(reply.body or "null"))
                reply = Reply(200, body if isinstance(body, str) else json.dumps(body), reply.headers)
        if callback := self.on_call:
            callback(operation)
        return None if fault == "lose" else reply


def run_by_hand(stand_in_class, describe):
    parser = argparse.ArgumentParser(description=f"Serve the {stand_in_class.__name__} stand-in.")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    with stand_in_class(port=parser.parse_args().port) as stand_in, suppress(KeyboardInterrupt):
        print(describe(stand_in), flush=True)
        threading.Event().wait()
