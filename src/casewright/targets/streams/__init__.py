"""Reading the events of a stream, and building whole responses from those of the model makers."""
