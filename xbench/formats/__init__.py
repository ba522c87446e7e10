"""Plain readers and writers, a module for each on-disk format, shared by the harness and the built-in backends."""
