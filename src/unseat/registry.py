"""The features that the core can reach, by name. Listing them imports none of them."""

#: Name -> `module:function`.
BUILT_INS = {
    "command": "unseat.scorers.commands.command:command",
    "dataset": "unseat.scorers.datasets.scorer:dataset",
    "postgres-describe": "unseat.sql.rewrites.describe:describe",
    "postgres-indexes": "unseat.sql.indexes.scoring.scorers:index_sets",
    "postgres-probe": "unseat.sql.indexes.scoring.scorers:probes",
    "postgres-rewrite": "unseat.sql.rewrites.scorer:rewrite",
    "postgres-rewrite-time": "unseat.sql.rewrites.scorer:rewrite_time",
    "postgres-settings": "unseat.sql.settings.scorer:settings",
    "postgres-verify": "unseat.sql.indexes.scoring.measuring.verify:verify",
    "tests": "unseat.scorers.commands.suite:tests",
}

#: What `--target` and `--allow-commands` each make a worker serve.
FOR_TARGETS = tuple(name for name in BUILT_INS if name.startswith("postgres-"))
FOR_COMMANDS = ("command", "tests")

#: Weights that `--objective` takes by name.
NAMED_OBJECTIVES = {"compress": {"accuracy": 1.0, "template_tokens": -0.002}}

#: What a worker calls with its targets' URLs when `unseat doctor` asks.
TARGET_CHECK = "unseat.sql.target.check:try_targets"

#: Outside state that scorers report with `note(kind, subject)`: kind -> what reads it.
OUTSIDE_STATE = {"endpoint": "unseat.scorers.llm.client:endpoint_identity"}
