"""What `nest` exports of this layer."""

from nest._batching.cutting import split, take, unstack
from nest._batching.joining import concatenate, pad_and_stack, stack
from nest._batching.raveling import ravel

__all__ = ["concatenate", "pad_and_stack", "ravel", "split", "stack", "take", "unstack"]
