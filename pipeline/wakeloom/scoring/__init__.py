"""Match firings to words and report on a detector."""
