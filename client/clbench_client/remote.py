"""An aggregator reached over HTTP. The only module that uses httpx."""

import json
import random
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from uuid import UUID

import httpx

from clbench_client import __version__
from clbench_client.errors import Refused, Unreachable
from clbench_client.show.console import tell
from clbench_schemas.receipt import Receipt

REQUEST_SECONDS = 10.0
# Waits between tries, each stretched a little at random so that clients do not return together.
BACKOFF_SECONDS = (0.5, 1.0, 2.0)
# A volunteer waits this long for one report; after that it is the next run's job.
PATIENCE_SECONDS = 20.0
# A mistaken Retry-After must not shut the outbox for good.
MAX_RETRY_AFTER_SECONDS = 24 * 3600
MAX_ANSWER_BYTES = 1024 * 1024
MAX_DETAIL_LENGTH = 400

# Statuses that judge the report itself. The rest speak of the address, a proxy or the moment.
REFUSALS = (400, 409, 410, 413, 415, 422)
WITHDRAWAL_REFUSALS = (*REFUSALS, 401, 403, 404)
TRY_AGAIN = (408, 425, 429)


class _Passing(Unreachable):
    """A failure that may be over in a moment."""


class Remote:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def submit(self, body: bytes, key: str) -> Receipt:
        answer = self._request("POST", "reports", key, body, REFUSALS)
        # A captive portal says 200 to everything.
        with suppress(ValueError):
            receipt = Receipt.model_validate_json(answer)
            if str(receipt.report_id) == json.loads(body)["report_id"]:
                return receipt
        raise Unreachable("the answer was not a receipt; is this a clbench server?")

    def withdraw(self, report_id: UUID, key: str) -> None:
        answer = self._request("DELETE", f"reports/{report_id}", key, None, WITHDRAWAL_REFUSALS)
        try:
            json.loads(answer or b"null")
        except ValueError as error:
            raise Unreachable("the answer was a page; is this a clbench server?") from error

    def _request(
        self, method: str, path: str, key: str, body: bytes | None, refusals: tuple[int, ...]
    ) -> bytes:
        deadline = time.monotonic() + PATIENCE_SECONDS
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        request = self._client.build_request(method, path, content=body, headers=headers)
        for backoff in BACKOFF_SECONDS:
            try:
                return self._try(request, refusals)
            except _Passing as error:
                wait = max(backoff * random.uniform(1, 1.25), (error.not_before or 0) - time.time())
                if time.monotonic() + wait > deadline:
                    raise
                tell(f"Trying again in {wait:.1f} s: {error}")
                time.sleep(wait)
        return self._try(request, refusals)

    def _try(self, request: httpx.Request, refusals: tuple[int, ...]) -> bytes:
        try:
            response = self._client.send(request, stream=True)
            try:
                answer = _read(response)
            finally:
                response.close()
        except httpx.TimeoutException as error:
            raise _Passing(f"no answer within {REQUEST_SECONDS:g} s") from error
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "For a private authority, name its certificate in SSL_CERT_FILE"
                raise Unreachable(f"{error}. {advice}") from error
            raise _Passing(str(error) or type(error).__name__) from error
        if response.is_success:
            return answer
        status = response.status_code
        cause = f"{status} {_detail(answer) or response.reason_phrase}"
        if status in refusals:
            raise Refused(cause)
        if status in TRY_AGAIN or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise _Passing(cause, _not_before(response.headers.get("Retry-After", "")))
        if response.is_redirect:
            # Following it would hand the report and the key to a server nobody named.
            cause += f" to {response.headers.get('Location')}; if you trust it, use it as --server"
        raise Unreachable(cause)


@contextmanager
def connect(address: str) -> Iterator[Remote]:
    """Proxies come from HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY."""
    try:
        client = httpx.Client(
            base_url=f"{address}/api/v1/",
            headers={"User-Agent": f"clbench-submit/{__version__}"},
            timeout=REQUEST_SECONDS,
            verify=_trust(address),
        )
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise Unreachable(f"the address, proxy or certificate settings fail: {error}") from error
    with client:
        yield Remote(client)


def _trust(address: str) -> ssl.SSLContext:
    """SSL_CERT_FILE, SSL_CERT_DIR or the public authorities, and the system's own store."""
    if address.startswith("http:"):
        # Never used, and loading certificates is slow.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _read(response: httpx.Response) -> bytes:
    deadline = time.monotonic() + REQUEST_SECONDS
    answer = bytearray()
    for chunk in response.iter_bytes():
        answer += chunk
        if len(answer) > MAX_ANSWER_BYTES:
            break
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("the answer trickles")
    return bytes(answer)


def _detail(answer: bytes) -> str | None:
    with suppress(ValueError, KeyError, TypeError):
        detail = json.loads(answer)["detail"]
        if isinstance(detail, list):
            detail = "; ".join(f"{'.'.join(map(str, d['loc']))}: {d['msg']}" for d in detail)
        return str(detail)[:MAX_DETAIL_LENGTH]
    return None


def _not_before(retry_after: str) -> float | None:
    """The header holds a number of seconds or a date."""
    now = time.time()
    with suppress(ValueError, OverflowError):
        if retry_after.strip().isdecimal():
            return now + min(int(retry_after), MAX_RETRY_AFTER_SECONDS)
        return min(parsedate_to_datetime(retry_after).timestamp(), now + MAX_RETRY_AFTER_SECONDS)
    return None
