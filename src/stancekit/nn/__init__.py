"""Devices, encoders, batching and the training loop."""
