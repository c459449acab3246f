"""What a batch of traces stores, with each message once, and reading it back."""
