"""Use cases that span the apps. Commands, admin pages and the Python API call these."""
