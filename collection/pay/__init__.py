"""The budget, the ledger and decisions on pay. Nothing here calls a platform."""
