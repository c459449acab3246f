"""Reading a batch of traces, naming its failures, and making cases of them."""
