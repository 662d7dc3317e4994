"""The built-in scorers by name. Listing them imports none of them."""

#: Name -> `module:function`.
BUILT_INS = {
    "command": "unseat.scorers.commands.command:command",
    "dataset": "unseat.scorers.labelled.dataset:dataset",
    "postgres-indexes": "unseat.scorers.postgres.indexes:index_sets",
    "postgres-probe": "unseat.scorers.postgres.indexes:probes",
    "postgres-rewrite": "unseat.scorers.postgres.rewrites:rewrite",
    "postgres-settings": "unseat.scorers.postgres.settings:settings",
    "postgres-verify": "unseat.scorers.postgres.verify:verify",
    "tests": "unseat.scorers.commands.suite:tests",
}

#: What `--target` and `--allow-commands` each make a worker serve.
FOR_TARGETS = tuple(name for name in BUILT_INS if name.startswith("postgres-"))
FOR_COMMANDS = ("command", "tests")
