"""The RealSense D435 and its .bag and .db3 files, through librealsense."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facelatch.devices.camera import Region
from facelatch.errors import FacelatchError
from facelatch.frame import Array, Frame, Intrinsics, Parallax, Picture

FILE_SUFFIXES = (".bag", ".db3")
WARM_UP_FRAMES = 30  # while the exposure settles
STALL_S = 5.0

_FPS = 30
_COLOR_SIZE = (640, 480)
_WIDE_COLOR_SIZE = (960, 540)  # all 69 degrees of the lens, where 640 by 480 has 55; USB 3 only
_USB3_DEPTH_SIZE = (848, 480)  # the maker's advice for accuracy
_USB2_DEPTH_SIZE = (640, 480)  # USB 2 cannot carry 848 by 480 at this rate
_POLL_MS = 200


class D435:
    """The first camera that is plugged in. Frame times are on the monotonic clock."""

    def __init__(
        self, warm_up: int = WARM_UP_FRAMES, *, lend: bool = False, wide: bool = False
    ) -> None:
        """With `lend`, frames are neither aligned nor copied, and only a few may be kept.

        `wide` is for a camera on its side, to see both the tall and the seated.
        """
        self._warm_up, self._lend, self._wide = warm_up, lend, wide
        self._color_size = _COLOR_SIZE
        self._device: Any = None
        self.caveat: str | None = None

    def frames(self) -> Generator[Frame, None, None]:
        rs = _library()
        try:
            context, self._device = self._find(rs)
            usb = rs.camera_info.usb_type_descriptor
            on_usb2 = self._device.supports(usb) and self._device.get_info(usb).startswith("2")
            loss = "it sees less and depth is coarser" if self._wide else "depth is coarser"
            self.caveat = f"It is on USB 2, so {loss}. Use USB 3." if on_usb2 else None
            self._color_size = _WIDE_COLOR_SIZE if self._wide and not on_usb2 else _COLOR_SIZE
            config = rs.config()
            depth_size = _USB2_DEPTH_SIZE if on_usb2 else _USB3_DEPTH_SIZE
            config.enable_stream(rs.stream.depth, *depth_size, rs.format.z16, _FPS)
            config.enable_stream(rs.stream.color, *self._color_size, rs.format.bgr8, _FPS)
            pipeline = rs.pipeline(context)
            pipeline.set_device(self._device)
            pipeline.start(config)
            try:
                pairs = _Pairs(rs)
                frames = _newest_frames(
                    pipeline, pairs, pairs.lent if self._lend else pairs.aligned
                )
                yield from islice(frames, self._warm_up, None)
            finally:
                pipeline.stop()
        except RuntimeError as error:
            raise FacelatchError(f"The camera failed ({error}). Plug it in again.") from error
        raise FacelatchError(f"The camera sent nothing new for {STALL_S:g} s. Check its cable.")

    def reset(self) -> None:
        """Restart the camera's own firmware. It then leaves the bus, and must be found again."""
        device, self._device = self._device, None
        if device is not None:
            with suppress(RuntimeError):
                device.hardware_reset()

    def expose_for(self, region: Region | None) -> None:
        """Meter on part of the picture, or all of it. The camera refuses this now and then."""
        rs, (width, height) = _library(), self._color_size
        left, top, right, bottom = region or (0, 0, width, height)
        wanted = rs.region_of_interest()
        wanted.min_x, wanted.max_x = max(left, 0), min(right, width - 1)
        wanted.min_y, wanted.max_y = max(top, 0), min(bottom, height - 1)
        with suppress(RuntimeError):
            self._device.first_color_sensor().as_roi_sensor().set_region_of_interest(wanted)

    def _find(self, rs: Any) -> tuple[Any, Any]:
        # With no camera, `start` would hold the GIL for 15 s, and so stop the thread that relocks.
        context = rs.context()
        if not len(devices := context.query_devices()):
            raise FacelatchError("No RealSense camera was found. Plug a D435 into a USB 3 port.")
        return context, devices[0]


def _newest_frames(
    pipeline: Any, pairs: "_Pairs", convert: Callable[[Any, float], Frame]
) -> Iterator[Frame]:
    """End on a stall. The pipeline keeps only its latest set, so a slow reader skips ahead."""
    last_t = time.monotonic()
    while time.monotonic() - last_t < STALL_S:
        arrived, frames = pipeline.try_wait_for_frames(_POLL_MS)
        if arrived and pairs.is_new(frames):
            yield convert(frames, time.monotonic())
            last_t = time.monotonic()


def file_frames(path: Path) -> Iterator[Frame]:
    """Play a file once, with no frame dropped however slow the reader."""
    rs = _library()
    config, pipeline = rs.config(), rs.pipeline()
    config.enable_device_from_file(str(path), repeat_playback=False)
    config.enable_stream(rs.stream.depth)
    config.enable_stream(rs.stream.color)
    pairs, first_ms = _Pairs(rs), None
    try:
        playback = pipeline.start(config).get_device().as_playback()
        try:
            playback.set_real_time(False)
            while True:
                # The end of the file shows only as a timeout, with the playback stopped.
                arrived, frames = pipeline.try_wait_for_frames(_POLL_MS)
                if not arrived and playback.current_status() == rs.playback_status.stopped:
                    break
                if arrived and pairs.is_new(frames):
                    now_ms = frames.get_depth_frame().timestamp
                    first_ms = now_ms if first_ms is None else first_ms
                    yield pairs.aligned(frames, (now_ms - first_ms) / 1000)
        finally:
            pipeline.stop()
    except RuntimeError as error:
        raise FacelatchError(
            f"{path} is not a whole RealSense recording of depth and colour. Record it again."
        ) from error
    if first_ms is None:
        raise FacelatchError(f"{path} holds no frame with both depth and colour. Record it again.")


class _Pairs:
    """Turns the library's frame sets into frames."""

    def __init__(self, rs: Any) -> None:
        self._align = rs.align(rs.stream.color)
        self._numbers = (-1, -1)
        self._parallax: Parallax | None = None
        self._to_bgr = {
            rs.format.bgr8: None,
            rs.format.rgb8: cv2.COLOR_RGB2BGR,
            rs.format.bgra8: cv2.COLOR_BGRA2BGR,
            rs.format.rgba8: cv2.COLOR_RGBA2BGR,
            rs.format.yuyv: cv2.COLOR_YUV2BGR_YUYV,
        }

    def is_new(self, frames: Any) -> bool:
        """The pipeline fills a set with a stalled stream's last frame, so both must have moved."""
        depth, color = frames.get_depth_frame(), frames.get_color_frame()
        if not depth or not color:
            return False
        if depth.frame_number == self._numbers[0] or color.frame_number == self._numbers[1]:
            return False
        self._numbers = depth.frame_number, color.frame_number
        return True

    def aligned(self, frames: Any, t: float) -> Frame:
        """Copies, as a view would pin one of the library's few buffers and stall the stream."""
        unit_mm = _unit_mm(frames)
        frame = self._view(self._align.process(frames), t, unit_mm)
        return replace(frame, color=frame.color.copy(), depth=frame.depth.copy())

    def lent(self, frames: Any, t: float) -> Frame:
        """Aligning a whole frame would cost more than everything else that the door does to it."""
        self._parallax = self._parallax or _parallax(frames)
        return replace(self._view(frames, t, _unit_mm(frames)), parallax=self._parallax)

    def _view(self, frames: Any, t: float, unit_mm: float) -> Frame:
        depth, color = frames.get_depth_frame(), frames.get_color_frame()
        profile = color.profile.as_video_stream_profile()
        if profile.format() not in self._to_bgr:
            raise FacelatchError(f"Colour in {profile.format()} is not supported. Record RGB8.")
        pixels: Picture = np.asarray(color.get_data()).view(np.uint8)
        pixels = pixels.reshape(color.height, color.width, -1)
        if (conversion := self._to_bgr[profile.format()]) is not None:
            pixels = cv2.cvtColor(pixels, conversion)
        return Frame(t, pixels, np.asarray(depth.get_data()), _intrinsics(profile), unit_mm)


def _intrinsics(profile: Any) -> Intrinsics:
    lens = profile.intrinsics
    return Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy)


def _unit_mm(frames: Any) -> float:
    return round(float(frames.get_depth_frame().get_units()) * 1000, 6)


def _parallax(frames: Any) -> Parallax:
    def pinhole(profile: Any) -> Array:
        return _intrinsics(profile.as_video_stream_profile()).matrix

    depth, color = frames.get_depth_frame().profile, frames.get_color_frame().profile
    move = color.get_extrinsics_to(depth)
    turn = np.reshape(move.rotation, (3, 3)).T  # the library lists it by columns
    return Parallax(
        pinhole(depth) @ turn @ np.linalg.inv(pinhole(color)),
        pinhole(depth) @ move.translation * 1000,
    )


def _library() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise FacelatchError(
            f"RealSense support did not load ({error}). Install the `board` extra and libusb-1.0-0."
        ) from error
    return pyrealsense2
