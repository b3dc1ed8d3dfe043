"""Transformers as int8 ONNX files: converting them, and running them without torch.

Plugins share this package. Running needs onnxruntime and tokenizers, which the extra `onnx`
installs; converting also needs onnx and safetensors. Each is imported on use.
"""
