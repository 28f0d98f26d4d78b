"""Filters in several layers: a small U-Net, run by ONNX Runtime and trained by PyTorch."""
