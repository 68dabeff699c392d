"""What a file does not state: where its header is, and the notation of each column."""
