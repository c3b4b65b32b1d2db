"""The `ucbm` command: one small file for each of its subcommands."""
