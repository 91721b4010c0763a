import pytest
import torch
from corpus import KINDS, nested

import nest

TRACED = [
    *("list", "tuple", "namedtuple", "typed namedtuple", "dict", "int keys"),
    *("OrderedDict", "defaultdict", "dataclass", "slotted dataclass", "static field"),
    *("attrs", "unslotted attrs", "registered", "dict subclass"),
]


def step(x):
    doubled = nest.pack_sequence_as(x, [leaf * 2 for leaf in nest.flatten(x)])
    return nest.map_structure(torch.sin, nest.map_structure(torch.add, x, doubled))


def check(function, x):
    torch._dynamo.reset()
    graphs = []
    compiled = torch.compile(function, fullgraph=True, backend=lambda g, _: graphs.append(g) or g)
    for _ in range(2):
        x = nest.map_structure(torch.rand_like, x)
        found, expected = (nest.flatten_with_layout(f(x)) for f in (compiled, function))
        nest.testing.assert_equal(found, expected)
    assert len(graphs) == 1


@pytest.mark.parametrize("kind", TRACED)
def test_one_graph_is_traced_through_each_container(kind):
    check(step, KINDS[kind][0](torch.ones(2), [torch.ones(3)]))


def test_deep_nests_are_traced():
    check(step, nested(20, lambda x: {"k": [x]}, torch.ones(1)))


def test_options_and_the_other_walks_are_traced(registry):
    nest.register_leaf(tuple, registry=registry)

    def function(x):
        sums = nest.map_structure(sum, x, registry=registry)
        firsts = nest.map_structure(lambda t: t[0], x, is_leaf=lambda s: isinstance(s, tuple))
        scaled = nest.map_structure_with_path(lambda path, leaf: leaf * len(path), x)
        return sums, firsts, scaled, nest.flatten_up_to(sums, x), nest.is_nested(x)

    check(function, {"a": (torch.ones(1), torch.ones(1))})
