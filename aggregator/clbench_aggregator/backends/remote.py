"""Every operation, through a server. The aggregator's only use of httpx."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from pydantic_core import from_json

from clbench_aggregator.errors import AggregatorError, Invalid, Unavailable, from_status
from clbench_aggregator.limits import MAX_IMPORT_BYTES, MAX_PAGE_ROWS
from clbench_aggregator.listings.frame import Listing, Params
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import Stored
from clbench_schemas.receipt import Receipt
from clbench_schemas.report import Record, Report

# A rebuild or a backup of a large database is silent for minutes; nothing else is.
TIMEOUT = httpx.Timeout(120, connect=10)
ADMIN_TIMEOUT = httpx.Timeout(None, connect=10)


class Remote:
    def __init__(self, url: str, admin_token: str | None, *, nearby: bool = False) -> None:
        """A `nearby` server holds a local file, and must not be reached through a proxy."""
        self.url = url.rstrip("/")
        self._admin_token = admin_token
        try:
            self._client = httpx.Client(
                base_url=f"{self.url}/api/v1/",
                timeout=TIMEOUT,
                trust_env=not nearby,
                # Loading certificates takes longer than a query, and plain HTTP needs none.
                verify=not self.url.lower().startswith("http://"),
                # Asks the server to include everything uploaded so far.
                headers={"Cache-Control": "no-cache"},
            )
        except httpx.InvalidURL as error:
            raise Invalid(f"{url} is not a server's address: {error}") from error

    def close(self) -> None:
        self._client.close()

    def listing(self, listing: Listing, params: Params) -> list[Row]:
        options = params.model_dump(mode="json", exclude_defaults=True)
        found: list[Row] = []
        while True:
            wanted = MAX_PAGE_ROWS if params.limit is None else params.limit - len(found)
            page = {"limit": min(wanted, MAX_PAGE_ROWS), "offset": params.offset + len(found)}
            rows = self._json("GET", listing.name, params=options | page)
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                raise self._stranger()
            found += rows
            if len(rows) < MAX_PAGE_ROWS:
                return found

    def submit(self, report: Report, key: str) -> Receipt:
        return Receipt.model_validate(self._json("POST", "reports", key, content=report.to_json()))

    def withdraw(self, report_id: UUID, key: str) -> None:
        with self._request("DELETE", f"reports/{report_id}", key):
            pass

    def report(self, report_id: UUID) -> Stored:
        fields = self._json("GET", f"reports/{report_id}")
        origin = {name: fields.pop(name) for name in Stored.model_fields if name != "record"}
        return Stored(**origin, record=Record.model_validate(fields))

    def add_imports(self, items: Sequence[Stored]) -> list[bool]:
        parts = [stored.model_dump_json(exclude_none=True).encode() for stored in items]
        body = b"[" + b",".join(parts) + b"]"
        if len(body) > MAX_IMPORT_BYTES and (half := len(items) // 2):
            return self.add_imports(items[:half]) + self.add_imports(items[half:])
        return list(self._admin("POST", "imports", content=body))

    def moderate(self, target: str, hidden: bool, reason: str) -> int:
        order = {"target": target, "reason": reason}
        return int(self._admin("POST", "hide" if hidden else "unhide", json=order)["changed"])

    def moderation_log(self) -> list[Row]:
        return list(self._admin("GET", "moderation"))

    def rules(self) -> str:
        return str(self._admin("GET", "rules"))

    def rebuild(self, rules: str | None) -> int:
        return int(self._admin("POST", "rebuild", json={"rules": rules})["changed"])

    def backup(self, target: Path, samples: bool) -> None:
        with target.open("wb") as file:
            file.writelines(self.download("admin/backup", {"samples": samples}))

    def download(self, route: str, options: Mapping[str, Any]) -> Iterator[bytes]:
        """Stream a route under /api/v1. A transfer that breaks off raises `Unavailable`."""
        token = self._admin_token if route.startswith("admin/") else None
        with self._request("GET", route, token, params=options, timeout=ADMIN_TIMEOUT) as response:
            yield from response.iter_bytes()

    def _admin(self, method: str, route: str, **request: Any) -> Any:
        token = self._admin_token
        return self._json(method, f"admin/{route}", token, timeout=ADMIN_TIMEOUT, **request)

    def _json(self, method: str, route: str, key: str | None = None, **request: Any) -> Any:
        with self._request(method, route, key, **request) as response:
            try:
                return from_json(response.read())
            except ValueError:
                raise self._stranger() from None

    def _stranger(self) -> Unavailable:
        return Unavailable(f"{self.url} does not answer as a clbench server.")

    @contextmanager
    def _request(
        self, method: str, route: str, key: str | None, **request: Any
    ) -> Iterator[httpx.Response]:
        headers = {b"Content-Type": b"application/json"}
        if key:
            headers[b"Authorization"] = f"Bearer {key}".encode()
        try:
            with self._client.stream(method, route, headers=headers, **request) as response:
                if not response.is_success:
                    raise self._refusal(response)
                # A site or a login page that answers every address must not become an export.
                if response.headers.get("content-type", "").startswith("text/html"):
                    raise self._stranger()
                yield response
        except httpx.HTTPError as error:
            raise Unavailable(f"No answer from {self.url}: {error}") from error

    def _refusal(self, response: httpx.Response) -> AggregatorError:
        try:
            detail = str(from_json(response.read())["detail"])
        except (ValueError, KeyError, TypeError):
            location = response.headers.get("location")
            moved = f" It points to {location}." if location else ""
            return Unavailable(f"{self.url} answered HTTP {response.status_code}.{moved}")
        # The framework's own words for an address that has no route.
        if detail == "Not Found":
            return self._stranger()
        return from_status(response.status_code, detail)
