"""What a rebuild does with the attributes that a container has beside its children."""
