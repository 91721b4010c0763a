"""Reading what a class's own code does, without running it."""
