"""Demšar and Solina's decision trees: how they are grown, and how they invent colours."""
