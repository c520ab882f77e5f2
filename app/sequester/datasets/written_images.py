"""Reads the image files that a team wrote, one for each item, and trusts none of them."""

import io
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from sequester.datasets.bundles import BundleFile
from sequester.errors import Refusal
from sequester.storage.store import Batch, Store
from sequester.values import StoredImage

THREADS = min(8, os.cpu_count() or 1)
Check = Callable[[io.BytesIO, StoredImage], StoredImage]


def store_each(
    files: Sequence[BundleFile], inputs: Sequence[StoredImage], store: Store, check: Check, max_scale: float = 1
) -> list[StoredImage]:
    """Store each file as it was written. `check` decodes it against its input, and describes it with no blob."""

    def kept(file: BundleFile, given: StoredImage) -> StoredImage:
        # Twice a 16-bit RGBA image, uncompressed. A decoder reads all metadata into memory.
        if file.size > 16 * given.width * given.height * max_scale**2 + (4 << 20):
            raise Refusal(f"{file.name} has {file.size:,} bytes, far more than its pixels need.")
        try:
            image = check(content := io.BytesIO(file.read()), given)
        except Refusal as refusal:
            raise Refusal(f"{file.name}: {refusal}") from refusal
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise many kinds on a malformed file
            raise Refusal(f"{file.name} cannot be decoded.") from error
        return image if image.blob else replace(image, blob=batch.put(content.getvalue()))

    with Batch(store) as batch:
        pool = ThreadPoolExecutor(THREADS)
        try:
            return list(pool.map(kept, files, inputs))
        finally:
            pool.shutdown(cancel_futures=True)
