"""Runs one of a pack's networks on one thread, in ONNX Runtime or LiteRT."""

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facelatch.frame import Array, Picture
from facelatch.store.pack import NetworkSpec, Pack

Runner = Callable[[Array], list[Array]]

_CUDA = "CUDAExecutionProvider"

# The boards need Python 3.10 for their camera's wheel, and LiteRT's version is pinned.
warnings.filterwarnings("ignore", "ai-edge-litert support for Python 3.10")


class Network:
    """Takes a picture of the size that the network expects, and returns its outputs in order."""

    def __init__(self, pack: Pack, spec: NetworkSpec, *, gpu: bool = False) -> None:
        """With `gpu`, an ONNX network runs on CUDA if the installed ONNX Runtime has it."""
        self._spec, model = spec, pack.read(spec.file)
        self.run = _load_tflite(model) if spec.file.endswith(".tflite") else _load_onnx(model, gpu)
        """The runtime alone."""
        self._in_use = threading.Lock()  # LiteRT keeps its input and output between calls

    def __call__(self, picture: Picture) -> list[Array]:
        if self._spec.channels == "rgb":
            picture = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
        pixels = picture.astype(np.float32)
        pixels *= self._spec.scale
        if self._spec.offset:
            pixels += self._spec.offset
        with self._in_use:
            outputs = self.run(pixels[np.newaxis])
        if not all(math.isfinite(output.sum()) for output in outputs):
            raise FloatingPointError(f"{self._spec.file} gave a value that is not a number")
        return outputs


def onnx_session(model: bytes, *, gpu: bool = False) -> Any:
    # ONNX Runtime reports to its maker unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Expand 8-bit weights once, at load, and not again on every run.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    providers = ["CPUExecutionProvider"]
    if gpu and _CUDA in onnxruntime.get_available_providers():
        providers.insert(0, _CUDA)
    return onnxruntime.InferenceSession(model, options, providers=providers)


def _load_onnx(model: bytes, gpu: bool) -> Runner:
    session = onnx_session(model, gpu=gpu)
    name = session.get_inputs()[0].name
    return lambda pixels: session.run(None, {name: pixels.transpose(0, 3, 1, 2)})


def _load_tflite(model: bytes) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    with _without_native_stderr():
        interpreter = Interpreter(model_content=model, num_threads=1)
        interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    outputs = [output["index"] for output in interpreter.get_output_details()]

    def run(pixels: Array) -> list[Array]:
        interpreter.set_tensor(source, pixels)
        interpreter.invoke()
        return [interpreter.get_tensor(output) for output in outputs]

    return run


@contextmanager
def _without_native_stderr() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no setting for that. Errors still raise."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
