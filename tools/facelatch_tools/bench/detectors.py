"""The door's detectors, on faces that the gate would admit."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from facelatch.store.config import DetectorName
from facelatch.store.pack import Pack
from facelatch.vision.detectors import load_detector
from facelatch.vision.mesh import Mesh
from facelatch_tools.bench.datasets import pictures_by_person
from facelatch_tools.bench.tables import Rate, Row
from facelatch_tools.simulator.stage import SHAPE
from facelatch_tools.site.photos import PhotoError
from facelatch_tools.site.portraits import Portraits

_SIDE_PX = (120, 260)


def detectors(pack: Pack, folder: Path) -> Iterator[Row]:
    """Each photo is framed as the door would see it. A find counts once Face Mesh confirms it."""
    portraits, mesh, rng = Portraits(pack), Mesh(pack), np.random.default_rng(0)
    contenders = {name: load_detector(pack, name) for name in get_args(DetectorName)}
    found: dict[str, list[bool]] = {name: [] for name in contenders}
    false: dict[str, list[bool]] = {name: [] for name in contenders}
    cpu_s = dict.fromkeys(contenders, 0.0)
    cv2.setNumThreads(1)
    for _, photo in pictures_by_person(folder):
        try:
            face = portraits.main_face(photo)
        except PhotoError:
            continue
        if max(map(abs, face.pose_deg)) > 20:
            continue
        zoom, centre = rng.uniform(*_SIDE_PX) / face.short_side_px, rng.uniform(190, (450, 290))
        framing = np.column_stack([np.eye(2) * zoom, centre - face.box.centre * zoom])
        picture = cv2.warpAffine(photo, framing, SHAPE[::-1], borderMode=cv2.BORDER_REPLICATE)
        for name, detect in contenders.items():
            start = time.process_time()
            boxes = detect(picture)
            cpu_s[name] += time.process_time() - start
            faces = (mesh.settle(picture, box) for box in boxes)
            offsets = [np.linalg.norm(f.box.centre - centre) for f in faces if f]
            found[name].append(any(offset < 40 for offset in offsets))
            false[name].append(len(boxes) > len(offsets))
    for name in contenders:
        yield {
            "method": name,
            "faces_found": Rate.among(found[name]),
            "with_a_box_that_is_no_face": Rate.among(false[name]),
            "cpu_ms": cpu_s[name] * 1000 / max(1, len(found[name])),
        }
