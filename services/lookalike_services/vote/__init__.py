"""The vote, as plain array code that the retriever and the orchestrator share."""
