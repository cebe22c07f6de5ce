import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from clbench_client import cli

COMMAND = [sys.executable, "-c", "from clbench_client.cli import main; main()"]


@pytest.fixture
def one_driver(real_device, monkeypatch):
    for name, value in real_device.driver.environment().items():
        if name == "OCL_ICD_VENDORS" or name in real_device.driver.switches:
            monkeypatch.setenv(name, value)


@pytest.fixture
def inject(one_driver, monkeypatch):
    """Make the workers' driver faulty; injected/sitecustomize.py lists the faults."""

    def inject(**faults):
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("injected")))
        monkeypatch.setenv("FAULTS", json.dumps(faults, default=os.fspath))

    return inject


@pytest.fixture
def submit(monkeypatch, capsys):
    """Run the command in this process. Its workers are real processes."""
    monkeypatch.setattr(cli, "_prepare_process", lambda: None)

    def submit(*arguments):
        monkeypatch.setattr(sys, "argv", ["clbench-submit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        text = " ".join((err + out).split())
        return SimpleNamespace(code=ended.value.code, out=out, err=err, text=text)

    return submit


@pytest.fixture
def measure(submit, one_driver):
    """Measure without uploading; the run gains `report`, and `results` by metric."""

    def measure(only, *arguments):
        run = submit("--no-upload", "--json", "-", "--device", 0, "--only", only, *arguments)
        assert run.code == 0, run.err
        [run.report] = json.loads(run.out)
        run.results = {result["metric"]: result for result in run.report["results"]}
        run.statuses = {metric: result["status"] for metric, result in run.results.items()}
        return run

    return measure


@pytest.fixture
def launch():
    """Start the command as a process of its own."""
    processes = []

    def launch(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def saved(tmp_path):
    """Write reports to a file, as --json does."""

    def saved(*reports):
        path = tmp_path / f"{reports[0]['report_id']}.json"
        path.write_text(json.dumps(reports))
        return path

    return saved


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's `script` of (status, headers, body) in turn, then accepts everything."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        key = self.headers["Authorization"]
        self.server.requests.append(SimpleNamespace(path=self.path, key=key, body=body))
        report_id = json.loads(body)["report_id"]
        receipt = {"report_id": report_id, "model": "M", "page": f"/reports/{report_id}"}
        step = self.server.script.pop(0) if self.server.script else (201, {}, receipt)
        if callable(step):
            step()
            return
        status, headers, answer = step
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted(monkeypatch):
    """Start a server on loopback that misbehaves on cue."""
    monkeypatch.setattr("clbench_client.remote.BACKOFF_SECONDS", (0.001, 0.002, 0.004))
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    servers = []

    def scripted(*script, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.script, server.requests = list(script), []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield scripted
    for server in servers:
        server.shutdown()
        server.server_close()
