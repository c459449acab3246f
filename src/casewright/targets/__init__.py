"""What is evaluated. A target sees a request, never a case."""
