"""List the devices of every driver at once, each driver in its own worker."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self

from clbench_client.drivers import Driver, find_drivers
from clbench_client.errors import UsageError
from clbench_client.worker import Message
from clbench_client.worker.handle import REAP_SECONDS, Worker, WorkerLost

TYPE_ORDER = ("gpu", "accelerator", "cpu", "other")
SOFTWARE_DEVICE = re.compile(r"llvmpipe|softpipe|swiftshader|oclgrind|basic render", re.IGNORECASE)
# What a driver is given when a slower one has used up the time they all shared.
GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Problem:
    kind: Literal["icd", "loader", "unloadable", "empty", "failed"]
    text: str


@dataclass
class Listing:
    """What one driver answered."""

    driver: Driver
    worker: Worker | None = None
    devices: list[Message] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Found:
    number: int
    driver: Driver
    skip_platforms: frozenset[int]
    place: tuple[int, int]
    facts: Message

    def matches(self, text: str) -> bool:
        keys = ("name", "board_name", "vendor", "platform", "platform_version", "type")
        return any(text.casefold() in (self.facts.get(key) or "").casefold() for key in keys)


class Machine:
    """Owns every worker, so that none outlives the command. Listing starts on entry."""

    def __init__(self, patience_seconds: float) -> None:
        self.patience_seconds = patience_seconds
        self.listings = [Listing(driver) for driver in find_drivers()]
        self._workers: list[Worker] = []
        # Workers that have listed their devices and measured nothing yet.
        self._idle: dict[Driver, Worker] = {}
        self._unused: list[Worker] = []

    def __enter__(self) -> Self:
        for listing in self.listings:
            if listing.driver.fault:
                listing.problems.append(Problem("icd", listing.driver.fault))
            else:
                listing.worker = self._start(listing.driver)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for worker in self._workers:
            worker.kill()
        if failure:
            self.stop()

    def stop(self) -> None:
        """Kill every worker and see them gone."""
        for worker in self._workers:
            worker.kill()
        self._unused.clear()
        self.settle()

    def settle(self) -> None:
        """Let the workers that have measured give back their memory and their device."""
        deadline = time.monotonic() + REAP_SECONDS
        for worker in self._workers:
            if worker.killed and worker not in self._unused:
                worker.reap(max(0.0, deadline - time.monotonic()))

    def devices(self) -> list[Found]:
        """Wait for the listings. GPUs come first; a driver registered twice counts once."""
        started = time.monotonic()
        unique: dict[str, tuple[Worker, Message]] = {}
        for listing in self.listings:
            left = self.patience_seconds - (time.monotonic() - started)
            self._hear(listing, max(left, GRACE_SECONDS))
            for device in listing.devices:
                assert listing.worker
                unique.setdefault(_identity(device), (listing.worker, device))
        ordered = sorted(unique.values(), key=lambda entry: _rank(entry[1]["device"]))
        return [
            Found(number, w.driver, w.skip_platforms, tuple(device["place"]), device["device"])
            for number, (w, device) in enumerate(ordered)
        ]

    def keep_only(self, chosen: Iterable[Found]) -> None:
        needed = {found.driver for found in chosen}
        for driver in self._idle.keys() - needed:
            self._unused.append(self._idle.pop(driver))
            self._unused[-1].kill()

    def worker_for(self, found: Found) -> Worker | None:
        """The worker that listed this device, or else a new one. None if the device is gone."""
        if worker := self._idle.pop(found.driver, None):
            return worker
        again = Listing(found.driver, self._start(found.driver, found.skip_platforms))
        self._hear(again, self.patience_seconds)
        worker = self._idle.pop(found.driver, None)
        listed = {tuple(device["place"]): device["device"]["name"] for device in again.devices}
        if worker and listed.get(found.place) != found.facts["name"]:
            worker.kill()
            return None
        return worker

    def _start(self, driver: Driver, skip_platforms: frozenset[int] = frozenset()) -> Worker:
        self._workers.append(Worker(driver, skip_platforms))
        return self._workers[-1]

    def _hear(self, listing: Listing, patience_seconds: float) -> None:
        """Read a listing to its end, starting again without any platform that kills it."""
        platform = None
        while worker := listing.worker:
            try:
                message = worker.receive(patience_seconds, f"Waiting for {listing.driver.label}.")
            except WorkerLost as lost:
                listing.problems.append(Problem("failed", f"listing its devices failed: {lost}"))
                listing.devices.clear()
                if platform is None:
                    return
                listing.worker = self._start(listing.driver, worker.skip_platforms | {platform})
                platform, patience_seconds = None, self.patience_seconds
                continue
            if "listed" in message:
                self._idle[listing.driver] = worker
                return
            platform = message.get("platform", platform)
            if "device" in message:
                listing.devices.append(message)
            elif "problem" in message:
                problem = Problem(message["kind"], message["problem"])
                if problem not in listing.problems:
                    listing.problems.append(problem)


def _rank(facts: Message) -> tuple[bool, int]:
    return bool(SOFTWARE_DEVICE.search(facts["name"])), TYPE_ORDER.index(facts["type"])


def _identity(device: Message) -> str:
    keys = ("platform", "platform_version", "driver_version", "name")
    return repr([device["bus"], device["place"][1], *(device["device"][key] for key in keys)])


def choose(devices: list[Found], wanted: list[str]) -> list[Found]:
    """Each choice is a device's number or a piece of text; no choice means every device."""
    numbers: set[int] = set()
    for text in (choice.strip() for choice in wanted):
        # One or two digits are a position in the list; more, as in 3090, are part of a name.
        is_number = text.isdecimal() and len(text) <= 2
        hits = {
            found.number
            for found in devices
            if (found.number == int(text) if is_number else found.matches(text))
        }
        if not hits:
            names = "; ".join(f"{found.number}: {found.facts['name']}" for found in devices)
            raise UsageError(f"No device matches {text!r}. The devices are {names}.")
        numbers |= hits
    return [found for found in devices if found.number in numbers or not wanted]
