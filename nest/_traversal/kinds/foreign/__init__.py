"""Other packages' classes, which the general rules would get wrong."""
