"""A large made-up git repository."""

import random
import subprocess


def generated(folder, commits):
    """A thousand files in forty folders; each commit changes a few lines of one. Returns the ids, oldest first."""
    chance = random.Random(commits)
    names = [f"src/part{n % 40}/file{n}.py" for n in range(1000)]
    files = {name: [f"value_{n} = {chance.random()}\n" for n in range(60)] for name in names}
    stream = []
    for number in range(commits):
        stream.append(f"commit refs/heads/main\ncommitter T <t@example.invalid> {10**9 + number} +0000\ndata 1\nc\n")
        for name in [chance.choice(names)] if number else names:
            for line in chance.sample(range(60), 3):
                files[name][line] = f"value_{line} = {chance.random()}\n"
            stream.append(f"M 100644 inline {name}\ndata {len(text := ''.join(files[name]))}\n{text}\n")
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream), cwd=folder, text=True, check=True)
    subprocess.run(["git", "repack", "-adfq"], cwd=folder, check=True)
    return subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=folder, text=True).split()
