"""What a request must pass before it costs anything: its key, its rate and its size."""

import ipaddress
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from clbench_aggregator.errors import Invalid, RateLimited, TooLarge, Unauthorised, Unavailable
from clbench_aggregator.limits import MAX_HELD_BYTES

# Bodies up to this size are never refused for lack of room, so that clients which stall on large
# ones cannot keep out real reports.
ORDINARY_BYTES = 64 * 1024


def bearer(request: Request, what: str = "key") -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthorised(f"This needs the {what}, as the header `Authorization: Bearer ...`.")
    return secret.strip()


class RateLimit:
    """Counts by address, in memory alone, and forgets them all each minute."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._counts: Counter[str] = Counter()
        self._began = 0.0

    def check(self, request: Request) -> None:
        if not self._per_minute:
            return
        if (now := time.monotonic()) - self._began >= 60:
            self._counts, self._began = Counter(), now
        sender = _network(request.client.host if request.client else "")
        self._counts[sender] += 1
        if self._counts[sender] > self._per_minute:
            raise RateLimited(f"Over {self._per_minute} uploads in a minute from this address.")


def _network(host: str) -> str:
    """One IPv6 subscriber has a whole /64 to choose addresses from."""
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or address.packed[:8].hex())


class Bodies:
    """Receives bodies within a limit for each, and one for all that are held at once."""

    def __init__(self) -> None:
        self._held_bytes = 0

    @asynccontextmanager
    async def receive(self, request: Request, max_bytes: int) -> AsyncIterator[bytearray]:
        body = bytearray()
        try:
            try:
                self._admit(int(request.headers.get("content-length", 0)), max_bytes)
                async for chunk in request.stream():
                    self._admit(len(body) + len(chunk), max_bytes)
                    body += chunk
                    self._held_bytes += len(chunk)
            except ClientDisconnect:
                raise Invalid("The body broke off.") from None
            yield body
        finally:
            self._held_bytes -= len(body)

    def _admit(self, size_bytes: int, max_bytes: int) -> None:
        if size_bytes > max_bytes:
            raise TooLarge(f"The body is over the limit of {max_bytes:,} bytes.")
        if size_bytes > ORDINARY_BYTES and self._held_bytes > MAX_HELD_BYTES:
            raise Unavailable("Too many large bodies are arriving at once.")
