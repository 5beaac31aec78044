"""Options in, one library call, a result shown. Nothing heavy is imported before a command runs."""
