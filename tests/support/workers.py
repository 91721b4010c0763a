"""What worker processes run; they import it by name."""

import resource

import nest


def collate_checked(structure, layout, elements):
    for element in elements:
        structure.validate(element)
    return layout.pack(layout.flatten(nest.pad_and_stack(elements)))


def collate_each(collates, elements):
    return [collate(elements) for collate in collates]


def stack_and_tell_if_shared(elements):
    """Only the worker can tell, since sending a tensor moves it to shared memory."""
    batches = [join(elements, xp="torch") for join in (nest.stack, nest.pad_and_stack)]
    return batches, [batch[key].is_shared() for batch in batches for key in ("array", "tensor")]


def keep_stacks_with_few_files(elements):
    """Tell which of many results are in shared memory, and whether one is after they are freed."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    kept = [nest.stack(elements)[1:] for _ in range(400)]
    shared = [batch.is_shared() for batch in kept]
    kept.clear()
    return shared, nest.stack(elements).is_shared()
