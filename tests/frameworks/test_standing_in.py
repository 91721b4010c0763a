"""Real packages run on the drop-ins. Each starts a new interpreter, to replace the peer in it."""

from programs import run


def test_keras_rllib_and_dm_env_run_on_dm_tree(tmp_path):
    program = """
        import sys
        from nest.compat import dm_tree
        sys.modules.update(tree=dm_tree, optree=None)

        import keras, numpy as np
        assert keras.src.tree.tree_api.tree_impl.dmtree.module is dm_tree
        inputs = {"a": keras.Input([2]), "b": keras.Input([1])}
        joined = keras.layers.Concatenate()([inputs["a"], inputs["b"]])
        model = keras.Model(inputs, {"y": keras.layers.Dense(1)(joined)})
        model.compile(keras.optimizers.SGD(0.1), {"y": "mse"})
        x, y = {"b": np.ones([4, 1]), "a": np.eye(4, 2)}, {"y": np.full([4, 1], 9.0)}
        first, second = model.fit(x, y, epochs=2, verbose=0).history["loss"]
        assert second < first
        model.save(sys.argv[1])
        assert np.array_equal(keras.saving.load_model(sys.argv[1])(x)["y"], model(x)["y"])
        assert keras.tree.lists_to_tuples({"k": [1, [2]]}) == {"k": (1, (2,))}

        from ray.rllib.policy import sample_batch
        assert sample_batch.tree is dm_tree
        batch = sample_batch.SampleBatch(obs={"x": np.arange(4)}, rewards=np.arange(4.0))
        part = sample_batch.concat_samples([batch[1:3], batch.slice(3, 4).copy()])
        assert (len(part), part["obs"]["x"].tolist()) == (3, [1, 2, 3])
        assert [row["obs"]["x"] for row in part.rows()] == [1, 2, 3]
        assert len(dm_tree.map_structure(lambda column: column[:2], batch)) == 2

        import pytest
        code = pytest.main(["-q", "-pno:cacheprovider", "-c", "/dev/null", "--pyargs", "dm_env"])
        assert code == 0 and sys.modules["dm_env.test_utils"].tree is dm_tree
    """
    assert " passed" in run(program, tmp_path / "model.keras", KERAS_BACKEND="tensorflow")


def test_tensorflow_probability_runs_on_tf_nest():
    program = """
        import collections, math
        import tensorflow as tf
        import tensorflow.compat.v2
        from tensorflow.python import util
        from nest.compat import tf_nest
        util.nest = tf.nest = tensorflow.compat.v2.nest = tf_nest

        import tensorflow_probability as tfp
        from tensorflow_probability.python.internal import nest_util
        assert nest_util.nest is tf_nest and nest_util.tf.nest is tf_nest

        Pair = collections.namedtuple("Pair", "a b")
        coerced = nest_util.coerce_structure(Pair(0, [0, 0]), {"b": (2, 3), "a": 1})
        assert repr(coerced) == "Pair(a=1, b=[2, 3])"

        Normal = tfp.distributions.Normal
        joint = tfp.distributions.JointDistributionNamed(
            {"mean": Normal(0.0, 1.0), "x": lambda mean: Normal(mean, 1.0)}
        )
        assert sorted(joint.sample(2, seed=1)) == ["mean", "x"]
        density = tf.function(joint.log_prob, autograph=False)({"mean": 1.0, "x": 1.0})
        assert math.isclose(density, -0.5 - math.log(2 * math.pi), rel_tol=1e-6)

        doubled = tf_nest.map_structure(lambda x: x * 2, Normal(1.0, 2.0), expand_composites=True)
        print(float(doubled.mean()), float(doubled.stddev()))
    """
    assert run(program) == "2.0 4.0"
