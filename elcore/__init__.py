"""Text, file formats, knowledge bases, the tagger and the linker. Needs neither Spark nor Java."""
