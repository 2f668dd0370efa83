"""Loads ctrgen's multislot text with Paddle's own QueueDataset, and drops each batch.

readers.py describes its command line and output.
"""

# mypy: disable-error-code="import-not-found"

import os
import sys
import time
import warnings
from typing import Any

# Paddle 3 leaves the LoD offsets out of its batches unless this is set before the import.
os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112
warnings.filterwarnings("ignore", "No ccache found")

import numpy as np  # noqa: E402
import paddle  # noqa: E402

from slot_reader import dump  # noqa: E402

NSLOTS = 28
FLOAT_SLOT = 1
BATCH_ROWS = 512  # 64 and 4096 are no faster


def make_loader(path: str) -> Any:
    variables = [
        paddle.static.data(str(slot), [-1, 1], "float32" if slot == FLOAT_SLOT else "int64", 1)
        for slot in range(NSLOTS)
    ]
    dataset = paddle.distributed.QueueDataset()
    dataset.init(batch_size=BATCH_ROWS, use_var=variables, pipe_command="cat")
    dataset.set_filelist([path])
    return paddle.base.io.DataLoader.from_dataset(dataset, [paddle.CPUPlace()], drop_last=False)


def main() -> None:
    mode, _, path = sys.argv[1:]
    paddle.enable_static()
    loader = make_loader(path)
    nrows, arrivals = 0, []
    for (batch,) in loader:
        if mode == "dump":
            columns = {name: (np.array(t).ravel(), t.lod()[0]) for name, t in batch.items()}
            dump(columns, nrows)
        nrows += batch["0"].shape()[0]
        arrivals.append(time.perf_counter())
    if mode == "time":
        if len(arrivals) < 2:
            sys.exit(f"{nrows} rows are too few to time")
        # Paddle's start is left out, so the first batch is taken to cost as much as the others.
        print((arrivals[-1] - arrivals[0]) * nrows / (nrows - BATCH_ROWS), nrows)


if __name__ == "__main__":
    main()
