"""The rules of a talk as it happens: waiting, pairing, taking turns, and ending.

Locks are taken in one order: the study, a setup (its waiting room), workers, tasks. A talk has no lock of its
own: whatever changes it holds the locks of all its people.
"""
