"""What one image takes in Redis's memory and in the blob store, in the `visual` profile."""
