"""Walk a nest and convert a triple, with nothing but nest installed. Prints the engine."""

import nest

if __name__ == "__main__":
    batch = {"ids": (1, 2), "label": 3}
    assert nest.pack_sequence_as(batch, nest.flatten(batch)) == nest.map_structure(abs, batch)
    triple = (nest.map_structure(lambda _, x=x: x, batch) for x in ("int32", [], nest.Tensor))
    structure = nest.convert_legacy_structure(*triple)
    structure.validate(batch)
    assert nest.Structure.from_json(structure.to_json()) == structure.batch(2).unbatch()
    assert nest.dtypes.result_type(structure.flat_types, 0.5) == "float64"
    print(nest.ENGINE)
