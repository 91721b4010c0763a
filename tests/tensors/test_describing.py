import numpy as np
import pytest

import nest


@pytest.mark.parametrize(
    ("items", "dtype"),
    [([], "string"), (["a", b"b"], "string"), (["a", None], "variant"), ([{}], "variant")],
)
def test_an_array_of_objects_is_text_only_if_all_its_items_are(items, dtype):
    assert nest.Structure.from_value(np.array(items, object)).dtype == dtype
