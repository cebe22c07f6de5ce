"""Turns the real driver in a real worker into a faulty one, as $FAULTS (JSON) describes.

launch: metric -> "hang", "segfault", "lie" or "error" on each of its launches
listing: "hang", "segfault" or "error" from an extra platform, listed first
facts: query -> the answer, or null for a query that fails; limits among them are enforced
ahead: "segfault" whenever programs are being built ahead
vendor_code: "segfault" unless only portable kernels are asked for
hanging: a file, created when a hang begins
lost: a file; once it exists the driver has no platform, and a segfault creates it
"""

import ctypes
import json
import math
import os
import sys
from pathlib import Path


def misbehave(kind):
    if kind == "segfault":
        if "lost" in faults:
            Path(faults["lost"]).touch()
        ctypes.string_at(0)
    if kind == "hang":
        if "hanging" in faults:
            Path(faults["hanging"]).touch()
        # Holding the GIL, so that no thread of the worker can come to the rescue.
        ctypes.PyDLL(None).sleep(600)
    if kind == "error":
        raise cl.RuntimeError(cl._cl._ErrorRecord(msg=str(Path.home()), code=-5, routine="clFake"))


def break_launches():
    from clbench_client.measure import Bench

    real_init, real_run, real_launch = Bench.__init__, Bench.run, cl.enqueue_nd_range_kernel
    state = {}

    def init(self, device, facts, upcoming, **options):
        state["ahead"] = bool(upcoming)
        real_init(self, device, facts, upcoming, **options)

    def run(self, metric, **options):
        state["metric"] = metric
        if not options["portable"]:
            misbehave(faults.get("vendor_code"))
        return real_run(self, metric, **options)

    def launch(queue, kernel, global_size, local_size, *args, **options):
        kind = faults.get("launch", {}).get(state.get("metric"))
        misbehave(kind or (state["ahead"] and faults.get("ahead")))
        if kind == "lie":
            return cl.enqueue_marker(queue)
        assert math.prod(local_size or ()) <= facts.get("max_work_group_size", math.inf)
        return real_launch(queue, kernel, global_size, local_size, *args, **options)

    Bench.__init__, Bench.run, cl.enqueue_nd_range_kernel = init, run, launch


def change_facts():
    answers = {getattr(cl.device_info, query.upper()): answer for query, answer in facts.items()}
    real_info, real_buffer = cl.Device.get_info, cl.Buffer.__init__

    def get_info(self, query):
        if query in answers and answers[query] is None:
            misbehave("error")
        return answers[query] if query in answers else real_info(self, query)

    def buffer(self, *args, **options):
        real_buffer(self, *args, **options)
        assert self.size <= facts.get("max_mem_alloc_size", math.inf)

    cl.Device.get_info, cl.Buffer.__init__ = get_info, buffer


class BadPlatform:
    def get_devices(self):
        misbehave(faults["listing"])


def get_platforms():
    if "lost" in faults and Path(faults["lost"]).exists():
        return []
    return [BadPlatform()] * ("listing" in faults) + real_platforms()


if "clbench_client.worker" in sys.orig_argv:
    import pyopencl as cl

    print("drivers print things like", Path.home(), flush=True)
    faults = json.loads(os.environ["FAULTS"])
    facts = faults.get("facts", {})
    real_platforms, cl.get_platforms = cl.get_platforms, get_platforms
    change_facts()
    break_launches()
