"""The pictures of one attempt's face, kept in memory until it is known which are to be matched."""

from collections.abc import Callable
from concurrent.futures import Executor, Future

from facelatch.core.face.evidence import MATCH_WITHIN_S
from facelatch.frame import Array, Frame, Picture
from facelatch.vision.embedder import Embedder
from facelatch.vision.mesh import Landmarks


class FaceCrops:
    """Pictures are known by the times of their frames."""

    def __init__(self, embedder: Embedder, thread: Executor) -> None:
        self._embedder, self._thread = embedder, thread
        self._crops: dict[float, Callable[[], Picture]] = {}
        self._embeddings: dict[float, Future[Array]] = {}
        self._wanted: tuple[float, ...] = ()

    def add(self, frame: Frame, landmarks: Landmarks, *, embed: bool = False) -> None:
        oldest_t = max(self._crops, default=frame.t) - MATCH_WITHIN_S
        self._crops = {t: c for t, c in self._crops.items() if t >= oldest_t or t in self._wanted}
        self._crops[frame.t] = self._embedder.align_later(frame.color, landmarks.five)
        if embed:
            self._start(frame.t)

    def embeddings(self, *times: float) -> list[Array]:
        """Wait for any that are not ready."""
        return [started.result() for started in [*map(self._start, times)]]

    def get_ready(self, times: tuple[float, ...]) -> None:
        """Keep these, and embed them ahead of need."""
        self._wanted = times
        for t in times:
            self._start(t)

    def clear(self) -> None:
        for started in self._embeddings.values():
            started.cancel()
        self._crops, self._embeddings = {}, {}

    def _start(self, t: float) -> Future[Array]:
        if t not in self._embeddings:
            aligned = self._crops[t]
            self._embeddings[t] = self._thread.submit(lambda: self._embedder.embed(aligned()))
        return self._embeddings[t]
