"""The sweep, long jobs and rq's worker."""
