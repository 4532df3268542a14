"""Makes a pack's reference from many faces, one photo a person."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.vision.embedder import unit
from facelatch_tools.site.people.photos import read_photo
from facelatch_tools.site.people.portraits import PhotoError, Portraits

_GROUPS = 150
_RUNS = 12  # where k-means draws its borders is partly chance, so several runs are pooled
_FEWEST_IN_A_GROUP = 10  # so that no centre is one person's face
_FEWEST_FACES = 2 * _GROUPS * _FEWEST_IN_A_GROUP


def is_held_out(photo: Path) -> bool:
    """A quarter of the photos, by name, are kept for measuring the reference."""
    return zlib.crc32(photo.name.encode()) % 4 == 0


def train_reference(photos: Iterable[Path], portraits: Portraits) -> dict[str, Array]:
    embed, total, embeddings = portraits.embedder.embed, np.zeros(1), []
    for path in photos:
        if not is_held_out(path):
            with suppress(PhotoError):
                face = portraits.aligned(portraits.crop_to_identify(read_photo(path)))
                total = total + face
                embeddings.append(unit(embed(face) + embed(face[:, ::-1].copy())))
    if len(embeddings) < _FEWEST_FACES:
        raise FacelatchError(
            f"A reference needs {_FEWEST_FACES:,} faces besides the quarter that is held out, and "
            f"these photos gave {len(embeddings):,}. Use a set such as FairFace."
        )
    return {
        "centres": centres_of(np.array(embeddings)).astype(np.float16),
        "average_face": np.rint(total / len(embeddings)).astype(np.uint8),
    }


def centres_of(embeddings: Array) -> Array:
    from sklearn.cluster import KMeans

    runs = [KMeans(_GROUPS, n_init=1, random_state=seed).fit(embeddings) for seed in range(_RUNS)]
    return np.array(
        [
            unit(centre)
            for run in runs
            for centre, faces in zip(run.cluster_centers_, np.bincount(run.labels_), strict=True)
            if faces >= _FEWEST_IN_A_GROUP
        ]
    )
