"""Element types, and their names in each framework."""
