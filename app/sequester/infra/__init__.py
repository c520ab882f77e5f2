"""Settings, database, blobs and jobs."""
