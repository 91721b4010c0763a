"""The plan, the two engines that make one, and how `torch.compile` gets through them."""
