"""Run a detector with numpy and onnxruntime alone."""
