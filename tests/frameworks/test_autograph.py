import functools

import tensorflow as tf

import nest


def test_a_wrapper_of_nests_function_is_still_converted():
    @functools.wraps(nest.map_structure)
    def if_positive(func, x):
        if x["a"] > 0:  # Only converted code can branch on a symbolic tensor.
            x = nest.map_structure(func, x)
        return x

    function = tf.function(lambda x: if_positive(tf.square, x))
    assert [int(function({"a": tf.constant(a)})["a"]) for a in (3, -3)] == [9, -3]
