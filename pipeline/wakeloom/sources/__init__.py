"""Find, decode, trim and split what goes into a clip."""
