"""Puts footage and a surface together in front of a simulated D435."""

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from facelatch.frame import Array, Frame, Intrinsics, Picture
from facelatch.vision import warp
from facelatch_tools.simulator.d435 import Placement, Sensor, noise_rms_mm, rotation
from facelatch_tools.simulator.footage import Footage
from facelatch_tools.simulator.surface import Rng, Surface, ripples

SHAPE = (480, 640)
_WALL_MM = 2200.0
_EYE_GAP_MM = 63.0
_EYES_AND_MOUTH = [0, 1, 3, 4]


@dataclass(frozen=True, eq=False)
class View:
    color: Picture
    depth_mm: Array
    """0 for a hole, and inf where the wall shows."""
    five: Array

    def over(self, behind: "View") -> "View":
        there = np.isfinite(self.depth_mm)
        color = cv2.copyTo(self.color, there.astype(np.uint8), behind.color.copy())
        return View(color, np.where(there, self.depth_mm, behind.depth_mm), self.five)


Scene = Callable[[float], View]


class Stage:
    """One camera, and the faults that it has for the length of a recording."""

    def __init__(self, rng: Rng, distance_mm: float) -> None:
        self.rng, self.distance_mm = rng, distance_mm
        self.sensor = Sensor.random(rng)
        # Further off, a face is too small at 640 by 480: use the middle of the 1280 by 720 mode.
        focal_px = 613.0 if distance_mm < 650 else 919.0
        self.camera = Intrinsics(focal_px, focal_px, SHAPE[1] / 2, SHAPE[0] / 2)

    @classmethod
    def enlarging(cls, rng: Rng, footage: Footage, zoom: float) -> "Stage":
        """A stage as far off as makes a life-sized face `zoom` times its size in the footage."""
        stage = cls(rng, 0)
        stage.distance_mm = _EYE_GAP_MM * stage.camera.fx / (zoom * _eye_gap_px(footage))
        return stage

    def actor(self, footage: Footage, surface: Surface, size: float = 1.0) -> "Actor":
        """`size` is 1 for life size."""
        wanted_px = _EYE_GAP_MM * size * self.camera.fx / self.distance_mm
        return Actor(self, footage, surface, size, wanted_px / _eye_gap_px(footage))

    def film(self, scene: Scene, times: list[float]) -> Iterator[Frame]:
        """A few frames are dropped and a few repeated."""
        rng, (height, width) = self.rng, SHAPE
        tall = (height + 64, width)  # each frame takes other rows, which is cheaper than new noise
        grain = rng.integers(0, 4, (*tall, 3), np.uint8)
        bumps = ripples(rng, tall, self.sensor.bump_px * 1.5)
        wall = (_WALL_MM + bumps * noise_rms_mm(_WALL_MM, self.sensor.subpixel)).astype(np.float32)
        frame = None
        for t in times:
            luck = rng.random()
            if frame and luck < 0.01:
                yield replace(frame, t=t)
            elif luck >= 0.03 or not frame:
                view, first = scene(t), rng.integers(64)
                rows = slice(first, first + height)
                depth = cv2.min(view.depth_mm, wall[rows]) + 0.5
                color = cv2.add(view.color, grain[rows])
                frame = Frame(t, color, depth.astype(np.uint16), self.camera)
                yield frame


class Actor:
    """A face, or a picture of one, that sways a little as anything held or standing does."""

    def __init__(
        self, stage: Stage, footage: Footage, surface: Surface, size: float, zoom: float
    ) -> None:
        self.times = [shot.t for shot in footage]
        self._stage, self._footage, self._surface = stage, footage, surface
        self._size, self._zoom = size, zoom
        self._phase = stage.rng.uniform(0, 2 * math.pi, 3)
        self._rate = stage.rng.uniform(1.5, 4, 3)

    def __call__(self, t: float, shift_px: tuple[float, float] = (0, 0)) -> View:
        stage = self._stage
        shot = self._footage[max(0, bisect.bisect_right(self.times, t) - 1)]
        sway = np.sin(self._phase + self._rate * t) * (7, 4, 1.5)
        middle = self._footage[0].landmarks.box.centre
        framing = cv2.getRotationMatrix2D(middle.tolist(), sway[2], self._zoom)
        framing[:, 2] += np.array([stage.camera.cx, stage.camera.cy]) - middle + sway[:2] + shift_px
        color = cv2.warpAffine(shot.picture, framing, SHAPE[::-1], borderMode=cv2.BORDER_REPLICATE)
        five = warp.to_picture(framing, shot.landmarks.five)
        pose_deg = shot.landmarks.pose_deg
        placement = placement_under(self._surface, five, pose_deg, stage.camera, self._size)
        depth = stage.sensor.measure(self._surface, placement, stage.camera, SHAPE, stage.rng)
        return View(color, depth, five)


def placement_under(
    surface: Surface,
    five: Array,
    pose_deg: tuple[float, float],
    camera: Intrinsics,
    size: float = 1.0,
) -> Placement:
    """Turn a surface as a pictured face is turned, and move it to where their features line up."""
    marks = np.nan_to_num(surface.five_in_space())[_EYES_AND_MOUTH]
    turn = rotation(*pose_deg, 0) * size
    (cos, _, _), (sin, _, _) = warp.similarity((marks @ turn.T)[:, :2], five[_EYES_AND_MOUTH])
    x, y = (five[_EYES_AND_MOUTH].mean(axis=0) - (camera.cx, camera.cy)) / camera.fx
    along_ray = rotation(-math.degrees(math.atan(x)), math.degrees(math.atan(y)), 0)
    turn = along_ray @ rotation(0, 0, math.degrees(math.atan2(sin, cos))) @ turn
    centre_mm = np.array([x, y, 1]) * camera.fx / math.hypot(cos, sin)
    return Placement(turn, centre_mm - turn @ marks.mean(axis=0))


def _eye_gap_px(footage: Footage) -> float:
    return math.dist(*footage[0].landmarks.five[:2])
