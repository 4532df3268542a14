"""The pictures of one attempt's face, kept in memory until it is known which are to be matched."""

from facelatch.core.evidence import MATCH_WITHIN_S
from facelatch.frame import Array, Frame, Picture
from facelatch.vision.embedder import Embedder
from facelatch.vision.mesh import Landmarks


class FaceCrops:
    """Pictures are known by the times of their frames."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._crops: dict[float, tuple[Picture, Array]] = {}
        self._embeddings: dict[float, Array] = {}
        self._wanted: tuple[float, ...] = ()

    def add(self, frame: Frame, landmarks: Landmarks) -> None:
        """Copy the face and its five points. Few are ever matched, so aligning them can wait."""
        oldest_t = max(self._crops, default=frame.t) - MATCH_WITHIN_S
        self._crops = {t: c for t, c in self._crops.items() if t >= oldest_t or t in self._wanted}
        (x, y), reach = landmarks.box.centre.tolist(), 0.8 * landmarks.box.side_px
        left, top, right, bottom = (
            max(0, int(edge)) for edge in (x - reach, y - reach, x + reach, y + reach)
        )
        crop = frame.color[top:bottom, left:right].copy()
        self._crops[frame.t] = crop, landmarks.five - (left, top)

    def embedding(self, t: float) -> Array:
        if t not in self._embeddings:
            self._embeddings[t] = self._embedder.embed(self._embedder.align(*self._crops[t]))
        return self._embeddings[t]

    def get_ready(self, times: tuple[float, ...]) -> None:
        """Keep these, and embed one ahead of need. More at once would keep the eyes waiting."""
        self._wanted = times
        if waiting := [t for t in times if t not in self._embeddings]:
            self.embedding(waiting[0])

    def clear(self) -> None:
        self._crops, self._embeddings = {}, {}
