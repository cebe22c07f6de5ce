import pyopencl as cl

from clbench_client.worker.facts import describe


def first_device():
    """A CPU if the loader offers one, and the facts a report would give of it."""
    found = [(p, device) for p in cl.get_platforms() for device in p.get_devices()]
    platform, device = min(found, key=lambda pair: pair[1].type != cl.device_type.CPU)
    return device, describe(platform, device)
