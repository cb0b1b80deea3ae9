"""The script that a settings file names. It runs without site-packages, whose set-up takes time."""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 3)[0])
    from ops_agents.hooks.hook import main

    main(*sys.argv[1:])
