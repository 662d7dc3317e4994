"""The built-in scorers by name. Listing them imports none of them."""

#: Name -> `module:function`.
BUILT_INS = {
    "command": "unseat.scorers.commands.command:command",
    "dataset": "unseat.scorers.labelled.dataset:dataset",
    "tests": "unseat.scorers.commands.suite:tests",
}

#: What `--target` and `--allow-commands` each make a worker serve.
FOR_TARGETS: tuple[str, ...] = ()
FOR_COMMANDS = ("command", "tests")
