"""The words that manifests use for tools and actions, and what they mean here."""

import re

READING = ("read_file", "list_files", "search_files")
WRITING = ("write_file", "edit_file", "run_bash")
BROWSING = ("browser_test", "stop_dev_server")
MEMORY = ("memory_store", "memory_recall")
BOARD = ("kanban_create", "kanban_complete", "kanban_block", "kanban_comment", "kanban_show")
OTHER = ("web_fetch", "read_skill_file", "delegate_task", "ask_human", "read_commit")
BUILT_IN = (*READING, *WRITING, *BROWSING, *MEMORY, *BOARD, *OTHER)

_OTHER_RUNTIMES = {
    "read_file": ("file_read", "read"),
    "write_file": ("file_write", "save_file", "write"),
    "edit_file": ("file_edit", "edit"),
    "list_files": ("file_list", "list_dir", "list_directory", "glob", "ls"),
    "search_files": ("file_search", "grep"),
    "run_bash": ("shell_exec", "shell", "bash", "run_shell", "run_shell_command", "run_command"),
    "web_fetch": ("webfetch", "fetch_url", "url_fetch", "http_get"),
    "memory_store": ("memory_write", "memory_save"),
    "memory_recall": ("memory_read", "memory_get"),
    "ask_human": ("ask_user",),
}
_OURS = {alias: ours for ours, aliases in _OTHER_RUNTIMES.items() for alias in aliases}
_OURS |= {name: name for name in BUILT_IN}

_SENDING = re.compile(
    r"(broadcast|publish|alert|notify|notification|send|deliver|delivery|announce)(s|ing)?"
)
# These mean a delivery as the verb, and not as its object, as in `delete_post`.
_SENDING_FIRST = re.compile(r"(post|share|report|message|email|tweet|webhook|output)(s|ing)?")
_TARGETS = ("channel", "channels", "drop", "file drop")


def our_tool(name: str) -> str:
    """Our name for a tool that we have, and any other name as it is."""
    return _OURS.get(name.lower(), name)


def names_tool(name: str, tool: str) -> bool:
    """Whether a name means a declared tool. Either may leave out the MCP server in front."""
    spelled = (re.split(r"__|[./:]", our_tool(each).lower()) for each in (name, tool))
    short, long = sorted(spelled, key=len)
    return long[-len(short) :] == short


def is_delivery(action: str) -> bool:
    words = words_of(action) or [""]
    if _SENDING_FIRST.fullmatch(words[0]) or " ".join(words) in _TARGETS:
        return True
    return any(map(_SENDING.fullmatch, words))


def words_of(action: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", action)]


def other_names(tool: str, text: str) -> list[str]:
    """The names that a prompt written for another runtime uses for one of our tools."""
    return [name for name in _OTHER_RUNTIMES.get(tool, ()) if "_" in name and name in text]
