"""The child process that makes every driver call, and the parent's handle on it.

They exchange one JSON object a line. The worker sends `platform` before it asks a platform for
devices, then `device` or `problem` for each, then `listed`. After that it obeys `open` (answered
by `opened` or `problem`) and `run` (answered by `result`), with a `beat` now and then meanwhile.
"""

from typing import Any

Message = dict[str, Any]
