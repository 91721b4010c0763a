import html.parser

import numpy as np
from corpus import Point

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
