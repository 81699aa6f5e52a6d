from collection.admin import batches, decisions, dialogues, jobs, ledger, visits

__all__ = ["batches", "decisions", "dialogues", "jobs", "ledger", "visits"]
