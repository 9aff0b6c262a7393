"""The session, the JVM, GPUs, and reading an archive."""
