"""Starting and stopping the server."""

import gc
import ipaddress
import logging
import secrets
import signal
import socket
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from clbench_aggregator.backends import handover
from clbench_aggregator.errors import Conflict, Invalid, Unavailable
from clbench_aggregator.server import admin
from clbench_aggregator.server.app import create_app
from clbench_aggregator.server.protocol import Protocol
from clbench_aggregator.server.service import Service
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.sql import put_setting
from clbench_schemas.receipt import MIN_KEY_LENGTH

log = logging.getLogger(__name__)

# Requests under way get this long to finish after SIGTERM.
DRAIN_SECONDS = 10
# uvicorn's own pace.
TICKS_PER_SECOND = 10
# The writer needs the interpreter back after each DuckDB call; the usual 5 ms is too long.
SWITCH_SECONDS = 0.0005


@dataclass(frozen=True)
class Settings:
    database: Path | None
    host: str
    port: int
    uploads_per_minute: int
    trusted_proxies: list[str]
    licence: str | None
    memory_mb: int
    admin_token: str | None


def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT, then finish the requests under way."""
    token = settings.admin_token or secrets.token_urlsafe(MIN_KEY_LENGTH)
    if len(token) < MIN_KEY_LENGTH:
        raise Invalid(f"The admin token must have {MIN_KEY_LENGTH} characters or more.")
    for proxy in settings.trusted_proxies:
        try:
            ipaddress.ip_network(proxy)
        except ValueError as error:
            raise Invalid(f"--trusted-proxy: {error}.") from None
    path = settings.database.resolve() if settings.database else handover.default_database()
    with handover.claim(path) as other:
        if other:
            raise Conflict(f"{path} is already served at {other.url}.")
        admin.remove_scratch(path)
        with _listen(settings) as listener, closing(Database(path, settings.memory_mb)) as database:
            if settings.licence:
                with database.writing() as (db, _):
                    put_setting(db, "licence", settings.licence)
                database.licence = settings.licence
            config = uvicorn.Config(
                create_app(Service(database, token, settings.uploads_per_minute)),
                http=Protocol,
                ws="none",
                # Access logs would hold addresses.
                access_log=False,
                log_config=None,
                log_level="warning",
                server_header=False,
                proxy_headers=bool(settings.trusted_proxies),
                forwarded_allow_ips=settings.trusted_proxies,
                timeout_graceful_shutdown=DRAIN_SECONDS,
            )
            sys.setswitchinterval(SWITCH_SECONDS)
            gc.freeze()
            _Server(config, path, handover.Server(_url(listener), token)).run([listener])
    log.info("Stopped")


def _listen(settings: Settings) -> socket.socket:
    try:
        options = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        # For a name with both kinds of address, such as localhost, clients can always use IPv4.
        family, _, _, _, address = min(options, key=lambda option: option[0] != socket.AF_INET)
        if settings.database is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise Invalid(
                f"The default database is personal. To serve on {settings.host}, give a --db."
            )
        return socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise Unavailable(f"Cannot listen on {settings.host}:{settings.port}: {error}") from error


def _url(listener: socket.socket) -> str:
    """The address by which this machine reaches the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, path: Path, address: handover.Server) -> None:
        super().__init__(config)
        self._path, self._address = path, address

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn raises a signal again once it has drained. The database must still be closed.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        super().run(sockets)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        handover.announce(self._path, self._address)
        log.info("Serving %s at %s", self._path, self._address.url)

    async def on_tick(self, counter: int) -> bool:
        if counter % TICKS_PER_SECOND == 0:
            for connection in list(self.server_state.connections):
                if isinstance(connection, Protocol):
                    connection.check_patience(time.monotonic())
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        handover.server_file(self._path).unlink(missing_ok=True)
        await super().shutdown(sockets)
