"""Ways to disturb a job, and to see what it left."""

import time
from pathlib import Path

import distgw as dg
from distgw.runtime import Footprint, Plan, Result
from distgw.runtime.runner import Threads

PATIENCE_SECONDS = 300


class Stop(BaseException):
    """Stands for an interrupt."""


class StoppingThreads(Threads):
    """Writes parts one at a time, notes which, and stops before part number `most + 1`."""

    def __init__(self, most=None):
        self.most, self.written = most, []

    def run(self, work, store, pieces):
        for index, piece in pieces.items():
            if store.url and len(self.written) == self.most:
                raise Stop
            yield from super().run(work, store, {index: piece})
            if store.url:
                self.written.append((store.url, work.name, index))


def arrays_of(url):
    """The checksum of every array of a finished store, each read and verified."""
    result = dg.open(url, client=Threads())
    store, found = result.store, {}
    for name, count in result.header.rounds.items():
        for index in range(count):
            receipt = store.tree.document(f"{store.run}/{name}/{index}")
            for array, description in receipt["arrays"].items():
                store.read(name, index, array)
                found[name, index, array] = description["xxh3"]
    return found


def receipts(folder):
    """When each finished part was written."""
    found = Path(folder).glob("**/run-*/*/[0-9]*/zarr.json")
    return {path: path.stat().st_mtime_ns for path in found}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return value


class AdHoc(Plan[Result]):
    """A plan whose rounds and footprint a test supplies."""

    options: object
    needs: Footprint

    def __post_init__(self):
        """Anything goes."""

    def footprint(self, size):
        return self.needs

    def identity(self, rounds):
        return {"options": self.options}

    def rounds(self, run, rounds):
        return rounds(run)


def run_rounds(rounds, out=None, client=None, footprint=Footprint(), options=None, overwrite=False):  # noqa: B008
    return AdHoc(options, footprint).run(out, overwrite, client, rounds=rounds)
