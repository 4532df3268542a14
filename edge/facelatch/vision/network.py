"""Runs one of a pack's networks on one thread, in ONNX Runtime or LiteRT."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from facelatch.frame import Array, Picture
from facelatch.store.pack import NetworkSpec, Pack

Runner = Callable[[Array], list[Array]]


class Network:
    """Takes a picture of the size that the network expects, and returns its outputs in order."""

    def __init__(self, pack: Pack, spec: NetworkSpec) -> None:
        self._spec = spec
        load = _load_tflite if spec.file.endswith(".tflite") else _load_onnx
        self._run = load(pack.read(spec.file))

    def __call__(self, picture: Picture) -> list[Array]:
        if self._spec.channels == "rgb":
            picture = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
        pixels = picture.astype(np.float32)
        pixels *= self._spec.scale
        pixels += self._spec.offset
        outputs = self._run(pixels[np.newaxis])
        if not all(np.isfinite(output).all() for output in outputs):
            raise FloatingPointError(f"{self._spec.file} gave a value that is not a number")
        return outputs


def _load_onnx(model: bytes) -> Runner:
    # ONNX Runtime reports to its maker unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Expand 8-bit weights once, at load, and not again on every run.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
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
