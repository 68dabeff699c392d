"""The audit of embeddings."""
