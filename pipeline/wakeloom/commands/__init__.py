"""One thin module for each command that is not a stage."""
