"""A dataset's file: downloaded once, or found in a mirror."""

import sys
import tempfile
from pathlib import Path, PurePosixPath

import platformdirs

from distgw.core.errors import InputError, option
from distgw.core.urls import is_web, redacted
from distgw.io.files import explained
from distgw.storage.filesystem import locate

PATIENCE_SECONDS = 60


def cache_folder(cache: str | None) -> Path:
    return Path(cache or platformdirs.user_cache_path("distgw") / "datasets")


def fetch(origin: str, dataset: str, mirror: str | None, cache: str | None) -> str:
    """Where the file that is published at `origin` can be read."""
    name = PurePosixPath(origin).name
    if mirror and not is_web(mirror):
        return _in_folder(mirror, dataset, name)
    import pooch

    url = f"{mirror}/{name}" if mirror else origin
    path = cache_folder(cache) / name
    if path.exists():
        return str(path)
    # Not `pooch.retrieve`, which would log the address with any password in it.
    download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=PATIENCE_SECONDS)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            download(url, Path(folder, name), None)
            Path(folder, name).replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot download {redacted(url)}: {redacted(str(error))}. Try again, or give a folder "
            f"that holds {name} as {option('mirror')}."
        ) from None
    return str(path)


def _in_folder(folder: str, dataset: str, name: str) -> str:
    """The file as published or unpacked, in the folder or in one named for the dataset."""
    unpacked = name.removesuffix(".gz").replace(".zip", ".gml")
    with explained(redacted(folder), also=(ImportError, ValueError)):
        for place in (folder, f"{folder}/{dataset}"):
            for url in (f"{place}/{each}" for each in (name, unpacked, f"{unpacked}.gz")):
                system, path = locate(url)
                if system.isfile(path):
                    return url
    raise InputError(f"The mirror {redacted(folder)} lacks {name}. Copy it there.")
