"""`python -m decodecheck`: the command that `check()` would run, with the same arguments."""

import os
import signal
import sys

from .errors import OracleError
from .oracle import find_oracle


def main() -> None:
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        command = find_oracle()
        os.execv(command, [str(command), *sys.argv[1:]])
    except (OracleError, OSError) as error:
        print(f"decodecheck: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
