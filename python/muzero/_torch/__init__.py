"""The PyTorch back end, and `Agent.to_torch()`. Both run the graphs that the engine describes.

This file imports nothing, so that `description` and `loader` work without PyTorch.
"""
