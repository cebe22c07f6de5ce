"""A load generator that is light enough to share two cores with the server it measures."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


def request(method: str, path: str, body: bytes = b"", key: str | None = None) -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    head += "Content-Type: application/json\r\n"
    if key:
        head += f"Authorization: Bearer {key}\r\n"
    return head.encode() + b"\r\n" + body


@dataclass
class Timings:
    seconds: list[float] = field(default_factory=list)
    elapsed: float = 0.0

    @property
    def per_second(self) -> float:
        return len(self.seconds) / self.elapsed

    def ms(self, percentile: float) -> float:
        return float(np.percentile(self.seconds, percentile)) * 1000


async def _answer(reader: asyncio.StreamReader) -> None:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"content-length:" in head:
        body = await reader.readexactly(int(head.split(b"content-length:")[1].split(b"\r")[0]))
    else:
        body = await reader.readuntil(b"0\r\n\r\n")
    if head[9:10] != b"2":
        raise RuntimeError(f"The server refused a request: {head[:40]!r} {body[:300]!r}")


async def drive(
    port: int, make: Callable[[], bytes], connections: int, seconds: float, pause: float = 0.0
) -> Timings:
    """Each connection sends its next request when the last is answered. Any refusal is an error."""
    timings, began = Timings(), time.perf_counter()

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < began + seconds:
            data = make()
            sent = time.perf_counter()
            writer.write(data)
            await _answer(reader)
            timings.seconds.append(time.perf_counter() - sent)
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    timings.elapsed = time.perf_counter() - began
    return timings
