"""The two engines, and the Python that both of them call."""
