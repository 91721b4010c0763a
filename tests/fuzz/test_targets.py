import random

import pytest
from fuzz_targets import TARGETS


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_target_holds_on_seeded_inputs(target):
    rng = random.Random(0)
    for _ in range(300):
        target(rng.randbytes(rng.randrange(80)))
