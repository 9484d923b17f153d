"""Features, networks, training and export."""
