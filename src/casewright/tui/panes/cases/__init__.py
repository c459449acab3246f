"""Cases: browse, write and import them."""
