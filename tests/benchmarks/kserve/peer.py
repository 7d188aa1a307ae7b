# SPDX-License-Identifier: LGPL-2.1-or-later
"""What client.c does, with NVIDIA's tritonclient over HTTP with binary tensors."""

import hashlib
import importlib
import sys
import time

import numpy as np

WARM_UP = 10


def main() -> None:
    http = importlib.import_module("tritonclient.http")
    utils = importlib.import_module("tritonclient.utils")
    server, name = sys.argv[1].removeprefix("kserve://").split("/")
    count = int(sys.argv[3])
    client = http.InferenceServerClient(server)
    metadata = client.get_model_metadata(name)
    layer, output_name = metadata["inputs"][0], metadata["outputs"][0]["name"]
    tensor = np.fromfile(sys.argv[2], utils.triton_to_np_dtype(layer["datatype"]))
    tensor = tensor.reshape(layer["shape"])
    given = http.InferInput(layer["name"], layer["shape"], layer["datatype"])
    wanted = http.InferRequestedOutput(output_name, binary_data=True)

    for i in range(WARM_UP + count):
        if i == WARM_UP:
            start = time.process_time()
        given.set_data_from_numpy(tensor, binary_data=True)
        output = client.infer(name, [given], outputs=[wanted]).as_numpy(output_name)
    each = (time.process_time() - start) * 1000 / count
    print(each, hashlib.sha256(output.tobytes()).hexdigest())


if __name__ == "__main__":
    main()
