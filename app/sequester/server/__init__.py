"""The API process, and the embedded server that supervises its workers."""
