"""`python -m sonde` debugs with the interpreter that runs it."""

import sys

from . import main

SUBCOMMANDS = "attach build cc core dap doctor dump help join mcp tutorial --version"

if sys.argv[1:2] == ["run"]:
    del sys.argv[1]
elif len(sys.argv) == 1 or sys.argv[1] in SUBCOMMANDS.split():
    main()
main("run", "--python", sys.executable)
