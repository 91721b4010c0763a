import contextlib
import html.parser
import io
import weakref

import numpy as np
import pytest
from corpus import Point
from hypothesis import given
from hypothesis import strategies as st

import nest


def rows(structure):
    return [line.split() for line in str(nest.describe(structure)).splitlines()]


def layer(width=4):
    return {"weight": np.zeros((width, 4), "float32"), "bias": np.zeros(width, "float32")}


def test_alike_layers_print_once_and_all_are_counted():
    assert rows({f"layer_{n}": layer() for n in sorted(range(24), key=str)}) == [
        ["dict", "1.9", "KiB"],
        ["└─", "layer_0", "…", "layer_23", "(×24)", "dict", "80", "B"],
        ["├─", "weight", "float32", "(4,", "4)", "cpu", "64", "B"],
        ["└─", "bias", "float32", "(4,)", "cpu", "16", "B"],
        ["48", "leaves,", "480", "elements,", "1.9", "KiB"],
    ]


def test_an_odd_layer_and_different_names_are_never_folded_away():
    text = str(nest.describe([layer(8 if n == 3 else 4) for n in range(7)]))
    assert "0 … 2 (×3)" in text and "(8, 4)" in text and "4 … 6 (×3)" in text
    assert [row[1] for row in rows(dict.fromkeys("qkv", np.ones(1)))[1:-1]] == ["q", "k", "v"]
    assert "vary" in str(nest.describe((1, 2, 3)))


def test_a_flat_state_dict_folds_too():
    flat = nest.to_path_dict({"blocks": [layer() for _ in range(24)], "head": layer()}, ".")
    assert len(rows(flat)) == 9


def test_structures_and_other_leaves_are_shown():
    structure = nest.NestedStructure(Point(nest.TensorStructure("int8", [None, 3]), ()))
    text = str(nest.describe([structure, None, print, nest.SparseTensor([], [], [9]), [1, 2]]))
    for part in (
        "Point",
        "(?, 3)",
        "empty",
        "None",
        "builtin_function",
        "sparse float64",
        "≥ 16 B",
    ):
        assert part in text


def test_names_of_axes_are_shown():
    assert "(batch, ?, 3)" in str(nest.describe(nest.TensorStructure("int8", ["batch", None, 3])))


def test_is_leaf_and_a_registry_keep_containers_whole(registry):
    nest.register_leaf(Point, registry=registry)
    value = {"p": Point(np.ones(1), 2), "ids": [1, 2]}
    for options in ({"is_leaf": lambda x: isinstance(x, Point)}, {"registry": registry}):
        lines = str(nest.describe(value, **options)).splitlines()
        assert [line.split()[1:3] for line in lines[1:-1]] == [["p", "Point"], ["ids", "int64"]]
    assert "int64  (1, 2)" in str(nest.describe(((1, 2),), is_leaf=lambda x: True))


def test_tied_weights_are_counted_once_where_they_are_first_shown():
    weight = np.zeros((8, 4), "float32")
    table = rows({"z": weight, "a": weight.T})
    assert (table[1][-2:], table[2][-1]) == (["128", "B"], "shared")
    assert " ".join(table[-1]) == (
        "2 leaves, 32 elements, 128 B; shared storage is counted once, and copies would take 256 B"
    )


MEMORY = np.zeros((4, 6), "uint8")


@pytest.mark.parametrize(
    ("views", "count"),
    [
        ([MEMORY[1], MEMORY[:, 2], MEMORY[::-1], MEMORY], 24),
        ([MEMORY[:, 0], MEMORY[:, 1], MEMORY[::-1, 0]], 8),
        ([MEMORY[:2], MEMORY[2:], MEMORY[:, 0]], 24),
        ([np.broadcast_to(MEMORY[0], (1000, 6))], 6),
        ([np.lib.stride_tricks.sliding_window_view(MEMORY[0], 3)], 6),
        ([MEMORY, MEMORY.copy(), MEMORY[:0]], 48),
        ([np.uint8(1)] * 2, 2),
        ([nest.TensorStructure("uint8", [2])] * 2, 4),
    ],
)
def test_only_what_is_shared_is_counted_once(views, count):
    assert f" {count} elements, {count} B" in str(nest.describe(views))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9)), min_size=1, max_size=5))
def test_overlapping_slices_count_each_byte_once(spans):
    used = {index for start, length in spans for index in range(start, start + length)}
    views = [MEMORY.ravel()[start : start + length] for start, length in spans]
    assert f", {len(used)} B" in str(nest.describe(views)).splitlines()[-1]


def test_no_leaf_makes_it_raise():
    class Touchy:
        def __getattribute__(self, name):
            raise RuntimeError(name)

    class Closed:
        dtype = "int8"
        shape = property(lambda self: 1 / 0)

    class Gone:
        pass

    leaves = [Touchy(), Closed(), weakref.proxy(Gone()), 10**5000, [[1], [1, 2]]]
    huge = nest.TensorStructure("int8", [10**400])
    kinds = [row[2] for row in rows([*leaves, huge])[1:-1]]
    assert kinds == ["Touchy", "Closed", "ProxyType", "int", "list", "int8"]


def test_no_text_breaks_a_line():
    class Key:
        def __repr__(self):
            return "Key(\n    a=1,\r\n\tb='\x1b[2J\u2028')"

    odd = type("A\nB", (), {})()
    text = str(nest.describe({Key(): 1, "x\ny": odd, "t": nest.DType("a\nb", opaque=True)}))
    assert len(text.splitlines()) == 5 and text.replace("\n", "").isprintable()
    assert "Key( a=1, b='\\x1b[2J\\u2028')" in text


def test_columns_line_up_under_wide_characters():
    lines = str(nest.describe({"画像": np.ones(1), "abcd": np.ones(1)})).splitlines()
    assert lines[1].index("float64") + 2 == lines[2].index("float64")


def test_users_text_stays_text_in_html():
    hostile = '<script>x</script>&lt;"'
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_endtag = lambda tag: tags.append(f"/{tag}")
    parser.handle_data = texts.append
    container = type("<b>", (dict,), {})({hostile: {"k": hostile}, "z": 1})
    parser.feed(nest.describe(container)._repr_html_())
    assert {tag.lstrip("/") for tag in tags} == {"style", "div", "details", "summary", "span", "i"}
    assert tags.count("details") == tags.count("/details") == 2
    assert "".join(texts).count(hostile) == 2


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii", "utf-8"])
def test_it_prints_whatever_the_output_can_encode(encoding):
    outline = nest.describe(
        {"a": [np.ones(1) for _ in range(3)], "画": nest.TensorStructure("int8", [None])}
    )
    with contextlib.redirect_stdout(output := io.TextIOWrapper(io.BytesIO(), encoding)):
        print(outline, flush=True)
    text = output.buffer.getvalue().decode(encoding)
    parts = ["|  `- 0...2 (x3)", r"`- \u753b", ">=24 B"]
    assert all(
        part in text for part in (["│  └─ 0 … 2 (×3)", "└─ 画"] if encoding == "utf-8" else parts)
    )
