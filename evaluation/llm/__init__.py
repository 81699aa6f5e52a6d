"""The model seam: an endpoint or a local model that completes messages. It knows none of our tables."""
