"""The built-in scorers by name. Listing them imports none of them."""

#: Name -> `module:function`.
BUILT_INS = {
    "command": "unseat.scorers.command:command",
    "dataset": "unseat.scorers.dataset:dataset",
    "tests": "unseat.scorers.suite:tests",
}

#: What `--target` and `--allow-commands` each make a worker serve.
FOR_TARGETS: tuple[str, ...] = ()
FOR_COMMANDS = ("command", "tests")
