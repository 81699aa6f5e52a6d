"""Local servers that speak the crowd platforms' protocols, so tests can use the real clients."""
