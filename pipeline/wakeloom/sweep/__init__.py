"""Compare label widths and data sizes on one rendered dataset."""
