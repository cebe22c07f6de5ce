"""The worker's start: what must happen before, and while, pyopencl is imported."""

import ctypes
import faulthandler
import gc
import os
import signal
import sys
import threading

from clbench_client.worker import loader
from clbench_client.worker.channel import Channel

PR_SET_PDEATHSIG = 1


def main() -> None:
    gc.disable()  # Imports make many objects and no garbage.
    channel = Channel()
    faulthandler.enable()
    if sys.platform == "linux":
        # Die with the parent even if a hung driver call holds the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    driver = os.environ.get("OCL_ICD_VENDORS")
    if driver:
        loader.bypass_if_needed(driver)
    starting = threading.Thread(target=loader.start_driver, daemon=True)
    starting.start()
    try:
        from clbench_client.worker import serve
    except ImportError as error:
        channel.send(problem=f"pyopencl does not load: {error}", kind="loader")
        channel.send(listed=True)
        return
    if starting.is_alive():
        serve.preload()
    starting.join()
    devices = serve.list_devices(channel, driver, skip={int(index) for index in sys.argv[1:]})
    if devices:
        serve.preload()
        gc.freeze()
        gc.enable()
        serve.obey(channel, devices)


if __name__ == "__main__":
    main()
    # The listening thread holds standard input, and a driver may hang as it unloads.
    os._exit(0)
