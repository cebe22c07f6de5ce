"""HTTP connections with limits. uvicorn alone waits, and buffers, for as long as a client likes."""

import asyncio
import json
import time
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from clbench_aggregator import limits


class Protocol(HttpToolsProtocol):
    # Since when the server has been waiting for this client to send, or to take what it was sent.
    _reading_since: float | None = None
    _writing_since: float | None = None
    _unsent_bytes = 0
    # What the current request has sent apart from its body.
    _head_bytes = 0
    # The request being answered. uvicorn's `cycle` is the last one received, which may be waiting.
    _current: RequestResponseCycle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._reading_since = time.monotonic()
        if len(self.connections) > limits.MAX_CONNECTIONS:
            # The slowest client makes room, so idle connections cannot keep anyone out.
            slowest = min(self._all(), key=Protocol._waiting_since)
            slowest._refuse(503, f"{limits.MAX_CONNECTIONS} connections are open already.")

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = limits.MAX_HEAD_BYTES - self._head_bytes + 1
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._head_bytes > limits.MAX_HEAD_BYTES:
                self._refuse(431, f"The headers are over {limits.MAX_HEAD_BYTES:,} bytes.")
            elif len(self.pipeline) > limits.MAX_PIPELINED:
                self._refuse(429, f"Over {limits.MAX_PIPELINED} requests were sent ahead.")

    def on_body(self, body: bytes) -> None:
        self._head_bytes -= len(body)
        super().on_body(body)

    def on_message_begin(self) -> None:
        self._reading_since = time.monotonic()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if not self.pipeline:
            self._current = self.cycle

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_answering()
        super().connection_lost(exc)

    def on_message_complete(self) -> None:
        self._reading_since, self._head_bytes = None, 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.pipeline:
            self._current = self.pipeline[-1][0]
        elif self._reading_since is None:
            self._reading_since = time.monotonic()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        unsent = {other: other.transport.get_write_buffer_size() for other in self._all()}
        if sum(unsent.values()) > limits.MAX_HELD_BYTES:
            max(unsent, key=unsent.__getitem__)._drop()

    def check_patience(self, now: float) -> None:
        """Called about once a second."""
        unsent = self.transport.get_write_buffer_size()
        if not unsent or unsent != self._unsent_bytes:
            self._writing_since, self._unsent_bytes = now if unsent else None, unsent
        # A client that is still taking an answer owes no new request yet.
        if now - self._waiting_since() > limits.CLIENT_SECONDS:
            self._refuse(408, f"The request did not arrive in {limits.CLIENT_SECONDS} seconds.")

    def _waiting_since(self) -> float:
        return self._writing_since or self._reading_since or float("inf")

    def _all(self) -> list["Protocol"]:
        return [other for other in self.connections if isinstance(other, Protocol)]

    def _refuse(self, status: int, detail: str) -> None:
        current = self._current
        is_answering = current and current.response_started and not current.response_complete
        if is_answering or self.transport.get_write_buffer_size() or self.transport.is_closing():
            return self._drop()
        body = json.dumps({"detail": detail})
        self.transport.write(
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
        )
        self._drop()

    def _drop(self) -> None:
        self.connections.discard(self)
        self._stop_answering()
        if self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.transport.close()

    def _stop_answering(self) -> None:
        if self._current and not self._current.response_complete:
            self._current.disconnected = True
            self._current.message_event.set()
