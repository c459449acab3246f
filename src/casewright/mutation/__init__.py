"""Testing the tests: changing a prompt on purpose, to see which cases notice."""
