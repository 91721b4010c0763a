import functools

import pytest
import tensorflow as tf
import torch
from manual import run_page
from programs import ROOT

import nest


@pytest.mark.skipif(torch.__version__ < "2.12", reason="fullgraph=True needs PyTorch 2.12")
def test_the_manuals_examples_run():
    failed, attempted = run_page(ROOT / "docs/compiling.md")
    assert attempted and not failed


def test_autograph_converts_a_wrapper_of_nests_function():
    @functools.wraps(nest.map_structure)
    def if_positive(func, x):
        if x["a"] > 0:  # Only converted code can branch on a symbolic tensor.
            x = nest.map_structure(func, x)
        return x

    function = tf.function(lambda x: if_positive(tf.square, x))
    assert [int(function({"a": tf.constant(a)})["a"]) for a in (3, -3)] == [9, -3]
