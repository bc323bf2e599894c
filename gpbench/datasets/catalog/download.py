"""Gets a published dataset's files into the data folder, and checks their hashes.

pooch would replace a file that the user has edited, make files that only their owner can read, ask again after a 404,
and ignore a server's Retry-After.
"""

import hashlib
import logging
import os
import re
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import requests
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from gpbench.datasets.catalog.entry import Entry, File, Source
from gpbench.errors import GpbenchError

TIMEOUT = 30.0  # seconds without a byte
PAUSES = (0.5, 2.0)  # seconds before each retry, unless the server asks for more
LONGEST_PAUSE = 60.0

_LASTING = (401, 403, 404, 407, 410)  # statuses that asking again does not change

log = logging.getLogger(__name__)


class _Unavailable(Exception):
    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after  # None if another try is of no use


def data_folder() -> Path:
    return Path(os.environ.get("GPBENCH_DATA") or "data")


def local_path(name: str, file: File) -> Path:
    return data_folder() / name.replace(":", "/") / Path(urlsplit(file.urls[0]).path).name


def cached_source(name: str, entry: Entry) -> Source | None:
    return next((source for source in entry.sources if all(_is_cached(name, file) for file in source.files)), None)


def _is_cached(name: str, file: File) -> bool:
    path = local_path(name, file)
    return path.is_file() and _sha256(path) == file.sha256


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_to_replace(name: str, entry: Entry) -> None:
    """Only a file with a pinned hash is ever put in the data folder, so any other is the user's own or their edit."""
    files = [file for source in entry.sources for file in source.files]
    for path in (local_path(name, file) for file in files):
        if path.is_file() and path.stat().st_size and _sha256(path) not in {file.sha256 for file in files}:
            raise GpbenchError(
                f"{path} is not {name} as published, since its checksum differs; move or delete it, and it is fetched"
            )


def fetch(name: str, entry: Entry) -> Source:
    """Return the first source whose files are in the data folder, getting them if need be.

    With a mirror in GPBENCH_MIRROR, files come from MIRROR/host/path and the network is never used.
    """
    if source := cached_source(name, entry):
        return source
    _refuse_to_replace(name, entry)
    mirror = Path(os.environ["GPBENCH_MIRROR"]) if os.environ.get("GPBENCH_MIRROR") else None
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
    if mirror and not _in_mirror(mirror, url).is_file():
        raise _Unavailable("not in the mirror")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A cluster's jobs may fetch at once. Unlike a temporary file, one in a temporary folder obeys the umask.
        with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            if mirror:
                shutil.copyfile(_in_mirror(mirror, url), draft)
            else:
                _download(url, sha256, draft)
            if _sha256(draft) != sha256:
                raise _Unavailable("the checksum is wrong, so the file is not the dataset")
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise GpbenchError(f"cannot save {path}: {error.strerror or error}") from None


def _download(url: str, sha256: str, path: Path) -> None:
    for pause in (*PAUSES, None):
        try:
            _request(url, sha256, path)
            return
        except _Unavailable as fault:
            if pause is None or fault.retry_after is None:
                raise
            if fault.retry_after > pause:
                log.info("%s asks for a wait of %.0f s.", urlsplit(url).netloc, fault.retry_after)
            time.sleep(max(pause, fault.retry_after))


def _request(url: str, sha256: str, path: Path) -> None:
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT) as response, path.open("wb") as file:
            if not response.ok:
                raise _refusal(response)
            length = response.raw.length_remaining
            with tqdm(desc=path.name, total=length, unit="B", unit_scale=True, leave=False, disable=None) as bar:
                for chunk in response.iter_content(1 << 16):
                    bar.update(file.write(chunk))
    except requests.RequestException as error:
        raise _diagnose(error) from None
    # Such a body ends when the connection does, so only its hash can show that it was cut.
    if length is None and not response.raw.chunked and _sha256(path) != sha256:
        raise _Unavailable("the checksum is wrong, so the transfer was cut or the file is not the dataset", 0)


def _refusal(response: requests.Response) -> _Unavailable:
    status = response.status_code
    cause = _proxy_refusal(status) if status == 407 else f"HTTP {status}"
    if status in _LASTING:
        return _Unavailable(cause)
    try:
        wait = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError, OverflowError):
        wait = 0
    if wait > LONGEST_PAUSE:
        return _Unavailable(f"{cause}, and it asks for a wait of {wait:,.0f} s, so try again later")
    return _Unavailable(cause, wait)


def _proxy_refusal(status: int) -> str:
    return f"the proxy refused with HTTP {status}, so check https_proxy and what the proxy allows"


def _diagnose(error: requests.RequestException) -> _Unavailable:
    """requests keeps the details only in its message, which is not shown whole because it is several lines long."""
    if found := re.search(r"certificate verify failed: (.*?)\.? \(_ssl", str(error)):
        remedy = "check the clock, or set REQUESTS_CA_BUNDLE to your network's certificates"
        return _Unavailable(f"its certificate is not trusted: {found[1]}, so {remedy}")
    if found := re.search(r"Tunnel connection failed: (\d+)", str(error)):
        return _Unavailable(_proxy_refusal(int(found[1])), None if int(found[1]) in _LASTING else 0)
    if isinstance(error, requests.exceptions.ProxyError | requests.exceptions.InvalidURL):
        return _Unavailable("the proxy cannot be reached, so check https_proxy", 0)
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return _Unavailable(f"no answer in {TIMEOUT:g} s", 0)
    if isinstance(error, requests.exceptions.SSLError):
        return _Unavailable("the secure connection failed", 0)
    if isinstance(error, requests.TooManyRedirects):
        return _Unavailable("it redirects without end")
    refused = isinstance(error, requests.ConnectionError) and "Connection aborted" not in str(error)
    return _Unavailable("no connection" if refused else "the transfer was cut", 0)
