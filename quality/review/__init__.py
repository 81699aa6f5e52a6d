"""The sample, reviewers' decisions, leases and roles."""
