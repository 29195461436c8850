"""The SHA-256 digest that ties a saved result to its input files."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

_BLOCK_BYTES = 1 << 20


@contextmanager
def hash_in_background(paths: Sequence[Path]) -> Iterator[Future[str | None]]:
    """Hash `paths` in a thread while the `with` block reads them. Leaving the block cancels it."""
    cancellation = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(_hash_files, paths, cancellation)
        finally:
            cancellation.set()


def _hash_files(paths: Sequence[Path], cancellation: threading.Event) -> str | None:
    """Return one file's digest, or for several the digest of their sorted digests, one a line."""
    digests = []
    for path in paths:
        hasher = hashlib.sha256()
        with path.open("rb") as stream:
            while block := stream.read(_BLOCK_BYTES):
                if cancellation.is_set():
                    return None
                hasher.update(block)
        digests.append(hasher.hexdigest())
    if len(digests) == 1:
        return digests[0]
    manifest = "".join(f"{digest}\n" for digest in sorted(digests))
    return hashlib.sha256(manifest.encode()).hexdigest()
