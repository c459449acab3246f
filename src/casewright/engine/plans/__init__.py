"""What a run will do, decided and checked before any call."""
