import pytest


@pytest.fixture
def add_skill(here):
    def add(name="ledger", description="Keeps the books. Use for invoices.", body="Be exact.", more="", root="skills"):
        text = f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"
        return here.write(f"{root}/{name}/SKILL.md", text.encode()).parent

    return add
