"""Running an installation: the dashboard, backups, the cleanup and the doctor."""
