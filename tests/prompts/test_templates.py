def test_a_suite_is_not_made_of_a_template_that_it_would_send_unfilled(ten):
    ten.write("ask.njk", "{% if input %}Answer {{ input }}{% endif %}")
    refused = ten.run("prompt", "init", "tone", "--target", "m", "--prompt", "ask.njk", "--yes", code=2)
    assert "is a template" in refused.err
    assert not (ten.root / "prompts/tone").exists()
