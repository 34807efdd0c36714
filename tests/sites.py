"""A cluster as it is deployed: `dask scheduler` and `dask worker` processes, over TLS."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from distributed import Client, Security

from distgw.storage.tree import ZarrTree
from tests.clusters import wait_until

ROOT = Path(__file__).parent.parent


class Site(contextlib.ExitStack):
    """Processes on loopback, all of which end with the `with` block."""

    def __init__(self, folder, host="127.0.0.1", **environment):
        super().__init__()
        self.folder, self.host, self.log = folder, host, folder / "log"
        self.file, tls = folder / "scheduler.json", folder / "tls"
        subprocess.run([ROOT / "deploy/certificates.sh", tls], check=True, capture_output=True)
        self.security = Security(
            require_encryption=True,
            tls_ca_file=str(tls / "ca.pem"),
            tls_client_cert=str(tls / "cert.pem"),
            tls_client_key=str(tls / "key.pem"),
        )
        self.environment = {
            "DASK_CONFIG": str(tls),
            "DASK_TEMPORARY_DIRECTORY": str(folder),
            "PYTHONPATH": str(ROOT),
            **environment,
        }

    def start(self, *arguments, within=(), **environment):
        with self.log.open("a") as log:
            command = [*within, sys.executable, "-m", *map(str, arguments)]
            settings = os.environ | self.environment | environment
            process = subprocess.Popen(command, env=settings, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start_scheduler(self):
        self.file.unlink(missing_ok=True)
        self.scheduler = self.start("dask", "scheduler", "--port=0", *self._options(self.host))
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def start_worker(self, host="127.0.0.1", **options):
        own = ["--nthreads=1", "--no-nanny", "--memory-limit=4GiB", *self._options(host)]
        return self.start("dask", "worker", *own, **options)

    def connect(self):
        return Client(self.address, security=self.security, set_as_default=False, timeout=120)

    def distgw(self, *arguments):
        """Start a command of ours as a client of this cluster."""
        return self.start("distgw", *arguments, "--scheduler", self.address)

    def _options(self, host):
        quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        return [f"--host={host}", f"--scheduler-file={self.file}", *quiet]


_write_array = ZarrTree.write_array
_disarmed = threading.Event()


def arm(marker, after, fault):
    """On a worker: once it has stored so many arrays, strike in the middle of a part.

    The fault is "die" or "hang". Only one worker is struck, and it writes its process id to
    `marker`.
    """
    counts = iter(range(10**9))
    _disarmed.clear()

    def write_array(*arguments):
        description = _write_array(*arguments)
        if next(counts) >= after:
            with contextlib.suppress(FileExistsError):
                Path(marker).symlink_to(str(os.getpid()))
                if fault == "die":
                    os.kill(os.getpid(), signal.SIGKILL)
                _disarmed.wait()
        return description

    ZarrTree.write_array = write_array


def disarm():
    ZarrTree.write_array = _write_array
    _disarmed.set()
