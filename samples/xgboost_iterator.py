"""Trains XGBoost on libsvm logs from an iterator of batches, so the floats never all sit in RAM."""

# mypy: disable-error-code="import-not-found, import-untyped", allow-subclassing-any

import sys
from collections.abc import Callable, Sequence

import scipy.sparse
import xgboost
from ctrbatch_pipe import read_batches


class LogIterator(xgboost.DataIter):
    """XGBoost makes several passes, and each runs ctrbatch anew: name files, not a pipe."""

    def __init__(self, nfeatures: int, arguments: Sequence[str]) -> None:
        super().__init__()
        self.nfeatures = nfeatures
        self.arguments = arguments
        self.batches = read_batches(arguments)

    def reset(self) -> None:
        self.batches.close()
        self.batches = read_batches(self.arguments)

    def next(self, input_data: Callable[..., None]) -> bool:
        batch = next(self.batches, None)
        if batch is None:
            return False
        indices, weights = batch["features"], batch["features_weight"]
        rows = scipy.sparse.csr_matrix(
            (weights.values.to_numpy(), indices.values.to_numpy(), indices.offsets.to_numpy()),
            shape=(batch.num_rows, self.nfeatures),
        )
        # By default SciPy lets an index beyond nfeatures through.
        rows.check_format(full_check=True)
        row_weights = batch["weight"].to_numpy() if "weight" in batch.schema.names else None
        input_data(data=rows, label=batch["label"].to_numpy(), weight=row_weights)
        return True


def main(nfeatures: str, *arguments: str) -> None:
    matrix = xgboost.QuantileDMatrix(LogIterator(int(nfeatures), arguments))
    print(f"{matrix.num_row()} rows, {matrix.num_nonmissing()} values")
    settings = {"objective": "binary:logistic", "min_child_weight": 0}
    xgboost.train(settings, matrix, num_boost_round=5, evals=[(matrix, "train")])


if __name__ == "__main__":
    main(*sys.argv[1:])
