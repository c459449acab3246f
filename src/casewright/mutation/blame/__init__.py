"""Which hunks of an edit to a prompt broke or fixed each case."""
