"""A plug-in with one of each. Its other entry points are mistakes."""

from casewright.plugins import Conversation, Dialect, Exporter, Target, TargetSettings, TextCheck, Translation


class ShoutSettings(TargetSettings):
    ending: str = "!"

    def open(self, folder):
        return Shout(self.ending)


class Shout(Target):
    def __init__(self, ending):
        self.ending = ending

    async def call(self, request):
        return Conversation(output=request.messages[-1].text.upper() + self.ending)


class Loud(TextCheck):
    marks: int = 1

    def fault(self, text, case):
        return None if text.count("!") >= self.marks else f"{case.name} is too quiet"


def _cheer(row, document):
    return Translation({"id": row["cheer"], "input": row["cheer"], "checks": [{"type": "loud", "marks": row["marks"]}]})


CHEERS_IN = Dialect(lambda row, document: "cheer" in row, _cheer)
CHEERS_OUT = Exporter(lambda cases, suffix: "".join(f"{case.input}!\n" for case in cases).encode())
