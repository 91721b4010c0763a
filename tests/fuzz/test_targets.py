import random

import pytest
from fuzz_targets import TARGETS


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_target_holds_on_seeded_inputs(target):
    rng = random.Random(0)
    for _ in range(300):
        target(rng.randbytes(rng.randrange(80)))


def test_a_document_may_be_edited_until_it_has_no_leaves():
    TARGETS["from_json"](b"Q\x00;\x07\xde\xde\xde\xde\xde")
