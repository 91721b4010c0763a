"""One batcher for each variety of tensor that has a batched form."""

from nest._batching.batchers.batcher import Batcher
from nest._batching.batchers.dense import Dense
from nest._batching.batchers.ragged import Ragged
from nest._batching.batchers.sparse import Sparse
from nest._tensors.spec import Variety

BATCHERS: dict[Variety, Batcher] = {
    Variety.DENSE: Dense(),
    Variety.SPARSE: Sparse(),
    Variety.RAGGED: Ragged(),
}
