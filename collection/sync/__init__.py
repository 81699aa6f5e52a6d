"""A platform batch's background job."""
