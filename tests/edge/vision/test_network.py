import os
import subprocess
import sys

from office import write_pack

WATCH_THE_IMPORT = """
import os, sys
from pathlib import Path
from facelatch.store.pack import Pack
from facelatch.vision.pack_networks import Networks

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(watch)
Networks(Pack.open(Path(sys.argv[1]))).detector("yunet")
"""


def test_telemetry_is_off_before_the_runtime_loads_and_loading_is_silent(pack, tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", WATCH_THE_IMPORT, write_pack(pack, tmp_path / "pack")],
        env={**os.environ, "ORT_DISABLE_TELEMETRY": "0"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert (ran.stdout, ran.stderr) == ("1\n", "")
