"""What worker processes run; they import it by name."""

import nest


def collate_checked(structure, layout, elements):
    for element in elements:
        structure.validate(element)
    return layout.pack(layout.flatten(nest.pad_and_stack(elements)))
