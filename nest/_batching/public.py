"""What `nest` exports of this layer."""

from nest._batching.padding import pad_and_stack
from nest._batching.raveling import ravel
from nest._batching.stacking import concatenate, stack, unstack

__all__ = ["concatenate", "pad_and_stack", "ravel", "stack", "unstack"]
