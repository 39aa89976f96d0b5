"""Settings, tables and every state change of a job."""
