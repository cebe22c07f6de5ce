"""What a worker does for its parent: list devices, then measure one."""

import traceback
from importlib import import_module
from typing import NoReturn

import pyopencl as cl

from clbench_client.worker import facts, loader
from clbench_client.worker.channel import Channel
from clbench_client.worker.reasons import brief

# A platform's index and a device's index in it.
Place = tuple[int, int]


def preload() -> None:
    """Import the measuring code while there is nothing else to do."""
    import_module("clbench_client.measure")


def list_devices(channel: Channel, driver: str | None, skip: set[int]) -> dict[Place, cl.Device]:
    devices: dict[Place, cl.Device] = {}
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        platforms = []
    if not platforms:
        if driver and (error := loader.load_error(driver)):
            channel.send(problem=error, kind="unloadable")
        else:
            channel.send(problem="offers no platform", kind="empty")
    for index, platform in enumerate(platforms):
        if index in skip:
            continue
        channel.send(platform=index)
        name = facts.ask(platform, "name") or f"number {index}"
        try:
            found = platform.get_devices()
        except cl.Error as error:
            channel.send(problem=f"the platform {name} fails: {brief(error)}", kind="failed")
            continue
        if not found:
            channel.send(problem=f"the platform {name} has no device", kind="empty")
        for position, device in enumerate(found):
            devices[index, position] = device
            channel.send(
                device=facts.describe(platform, device),
                place=(index, position),
                bus=facts.bus_address(device),
            )
    channel.send(listed=True)
    return devices


def obey(channel: Channel, devices: dict[Place, cl.Device]) -> NoReturn:
    from clbench_client.measure import Bench
    from clbench_schemas.report import Device, Result

    while True:
        command = channel.receive()
        try:
            if "open" in command:
                bench = Bench(
                    devices[tuple(command["open"])],
                    Device.model_validate(command["facts"]),
                    command["upcoming"],
                    beat=channel.beat,
                )
                channel.send(opened=True)
            else:
                result = bench.run(command["run"], portable=command["portable"])
                channel.send(result=result.model_dump(exclude_none=True))
        except Exception as error:
            traceback.print_exc()
            if "open" in command:
                channel.send(problem=brief(error))
            else:
                failed = Result(metric=command["run"], status="error", reason=brief(error))
                channel.send(result=failed.model_dump(exclude_none=True))
