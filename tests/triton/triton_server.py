# SPDX-License-Identifier: LGPL-2.1-or-later
"""The real Triton server, from .deps/triton, on loopback. It runs ONNX files in its Python back end,
which is the only one in NVIDIA's wheel."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[2] / ".deps/triton"
HOME = PREFIX / "lib/python3.12/site-packages/pytriton/tritonserver"

MODEL = """
import time
from pathlib import Path

import onnxruntime
import triton_python_backend_utils as utils

HERE = Path(__file__).parent


class TritonPythonModel:
    def initialize(self, args):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(HERE / "model.onnx", options)

    def execute(self, requests):
        while (HERE / "hold").exists():
            (HERE / "held").touch()
            time.sleep(0.01)
        return [self.run(request) for request in requests]

    def run(self, request):
        names = list(request.requested_output_names())
        values = self.session.run(names, {i.name(): i.as_numpy() for i in request.inputs()})
        return utils.InferenceResponse([utils.Tensor(*pair) for pair in zip(names, values)])
"""


def is_installed() -> bool:
    return (PREFIX / "pinned").exists()


def add_model(
    repository: Path, name: str, config: str, onnx: Path | None = None, code: str = MODEL
) -> Path:
    """Returns the version's folder. While it has a file `hold` a run waits, and makes one `held`."""
    folder = repository / name / "1"
    folder.mkdir(parents=True)
    (folder.parent / "config.pbtxt").write_text(f'backend: "python"\n{config}\n')
    (folder / "model.py").write_text(code)
    if onnx:
        shutil.copyfile(onnx, folder / "model.onnx")
    return folder


def layer(side: str, name: str, datatype: str, *dims: int) -> str:
    return f'{side} {{ name: "{name}" data_type: TYPE_{datatype} dims: {list(dims)} }}\n'


class Triton:
    def __init__(self, repository: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port: int = unused.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.repository = repository
        self.log = repository.parent / f"triton-{self.port}.log"
        self.start()

    def start(self) -> None:
        """Does not wait. HTTP is its only port."""
        command = [
            *("setpriv", "--pdeathsig", "KILL"),  # even if this process cannot clean up
            str(HOME / "bin/tritonserver"),
            f"--model-repository={self.repository}",
            f"--backend-directory={HOME / 'backends'}",
            f"--backend-config=python,shm-region-prefix-name=gst-tpu-{self.port}-",
            "--disable-auto-complete-config",
            "--http-address=127.0.0.1",
            f"--http-port={self.port}",
            *(f"--allow-{api}=false" for api in ("grpc", "metrics", "sagemaker", "vertex-ai")),
        ]
        env = {
            "PATH": f"{PREFIX / 'bin'}:/usr/bin:/bin",
            "LD_LIBRARY_PATH": str(PREFIX / "lib"),
            "PYTHONHOME": str(PREFIX),
            "OPENBLAS_NUM_THREADS": "1",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=env, start_new_session=True
            )

    def wait_until_ready(self) -> None:
        end = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < end:
            connection = HTTPConnection("127.0.0.1", self.port, timeout=10)
            with contextlib.suppress(OSError, HTTPException), contextlib.closing(connection):
                connection.request("GET", "/v2/health/ready")
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"Triton does not start:\n{self.log.read_text()}")

    def kill(self) -> None:
        """As a crash would, and with the processes of its models."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for region in Path("/dev/shm").glob(f"gst-tpu-{self.port}-*"):
            region.unlink()
