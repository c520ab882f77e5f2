"""Studies in which people rate each output against its original."""
