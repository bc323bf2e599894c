"""Gets a published dataset's files into the data folder, and checks their hashes."""

import logging
import os
import shutil
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pooch
import requests

from gpbench.datasets.catalog import Entry, File, Source
from gpbench.errors import GpbenchError

TIMEOUT = 30.0  # seconds without a byte
PAUSES = (0.5, 2.0)  # seconds before each retry

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)


class _Unavailable(Exception):
    pass


def data_folder() -> Path:
    return Path(os.environ.get("GPBENCH_DATA") or "data")


def local_path(name: str, file: File) -> Path:
    return data_folder() / name.replace(":", "/") / Path(urlsplit(file.urls[0]).path).name


def cached_source(name: str, entry: Entry) -> Source | None:
    return next((source for source in entry.sources if all(_is_cached(name, file) for file in source.files)), None)


def _is_cached(name: str, file: File) -> bool:
    path = local_path(name, file)
    return path.is_file() and bool(pooch.file_hash(str(path)) == file.sha256)


def fetch(name: str, entry: Entry, mirror: Path | None = None) -> Source:
    """Return the first source whose files are in the data folder, getting them if need be.

    With a mirror, given or in GPBENCH_MIRROR, files come from MIRROR/host/path and the network is never used.
    """
    if source := cached_source(name, entry):
        return source
    if mirror is None and os.environ.get("GPBENCH_MIRROR"):
        mirror = Path(os.environ["GPBENCH_MIRROR"])
    faults: list[str] = []
    for source in entry.sources:
        if all(_fetch_file(file, local_path(name, file), mirror, faults) for file in source.files):
            if source is not entry.sources[0]:
                log.warning("%s: using the fallback source (%s). %s", name, "; ".join(faults), source.note)
            return source
    remedy = " and ".join(
        f"save {file.urls[-1]} as {_in_mirror(mirror, file.urls[-1]) if mirror else local_path(name, file)}"
        for file in entry.sources[0].files
    )
    raise GpbenchError(f"cannot fetch {name} ({'; '.join(dict.fromkeys(faults))}); {remedy}")


def _in_mirror(mirror: Path, url: str) -> Path:
    parts = urlsplit(url)
    return mirror / parts.netloc / parts.path.lstrip("/")


def _fetch_file(file: File, path: Path, mirror: Path | None, faults: list[str]) -> bool:
    for url in file.urls:
        try:
            _retrieve(url, file.sha256, path, mirror)
        except _Unavailable as fault:
            faults.append(f"{urlsplit(url).netloc}: {fault}")
        else:
            return True
    return False


def _retrieve(url: str, sha256: str, path: Path, mirror: Path | None) -> None:
    def copy(url: str, output: str, _: object) -> None:
        assert mirror is not None
        if not _in_mirror(mirror, url).is_file():
            raise _Unavailable("not in the mirror")
        shutil.copyfile(_in_mirror(mirror, url), output)

    downloader = copy if mirror else pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT)
    for pause in (*PAUSES, None):
        try:
            pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
        except requests.RequestException as error:
            status = error.response.status_code if error.response is not None else None
            if pause is None or status in (401, 403, 404, 410):
                raise _Unavailable(f"HTTP {status}" if status else _describe(error)) from None
            time.sleep(pause)
        except ValueError:
            raise _Unavailable("the checksum is wrong, so the file is not the dataset") from None
        else:
            # pooch leaves a private file, but a cluster's data folder is often shared.
            path.chmod(0o644)
            return


def _describe(error: requests.RequestException) -> str:
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"no answer in {TIMEOUT:g} s"
    return "no connection" if isinstance(error, requests.ConnectionError) else "the transfer was cut"
