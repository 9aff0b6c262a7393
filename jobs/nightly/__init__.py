"""The parts of `annotate`: what is known, what is to be done, how it is divided, and how it is published."""
