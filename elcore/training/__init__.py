"""Training: one loop for every preset, and for the tagger and the linker together."""
