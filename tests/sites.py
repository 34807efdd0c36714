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

    def start_worker(self, *flags, host="127.0.0.1", **options):
        own = ["--nthreads=1", "--no-nanny", "--memory-limit=4GiB", *self._options(host)]
        return self.start("dask", "worker", *own, *flags, **options)

    def staff(self, client, n_workers=2):
        """Have at least so many workers."""
        for _ in range(n_workers - len(client.nthreads())):
            self.start_worker()
        wait_until(lambda: len(client.nthreads()) >= n_workers)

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


def arm(marker, store, after, fault):
    """On a worker: strike within a part, once so many arrays have been written to `store`.

    The fault is "die" or "hang". One worker is struck, and it leaves the `marker`.
    """
    tally = marker.with_suffix(".tally")
    _disarmed.clear()

    def write_array(tree, *arguments):
        description = _write_array(tree, *arguments)
        if tree.name.endswith(str(store)):
            with tally.open("ab", buffering=0) as stream, contextlib.suppress(FileExistsError):
                stream.write(b".")
                if stream.tell() > after:
                    marker.touch(exist_ok=False)
                    FAULTS[fault]()
        return description

    ZarrTree.write_array = write_array


def disarm():
    ZarrTree.write_array = _write_array
    _disarmed.set()


FAULTS = {"die": lambda: os.kill(os.getpid(), signal.SIGKILL), "hang": _disarmed.wait}
