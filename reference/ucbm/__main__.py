"""`python -m ucbm` is the `ucbm` command."""

from ucbm.cli.main import main

raise SystemExit(main())
