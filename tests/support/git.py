"""Real repositories for tests, made with the person's git and not with the engine's."""

import subprocess


def git(folder, *args, check=True):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@localhost"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", *map(str, args)]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0 or not check, ran.stderr
    return ran.stdout.rstrip("\n")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files, message="Change"):
    """Write these files and commit only them. Returns the commit."""
    write(folder, files)
    git(folder, "add", "--", *files)
    git(folder, "commit", "--quiet", "-m", message, "--", *files)
    return git(folder, "rev-parse", "HEAD")


def init_repository(folder, files=None):
    """Make a folder a repository on `main`, with one commit if there are files."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    if files:
        commit(folder, files, "Begin")
    return folder


def files_at(folder, name="HEAD"):
    return git(folder, "ls-tree", "-r", "-z", "--name-only", name).split("\0")[:-1]


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path
