"""`python -m sim.cli` is `karpsim`."""

from sim.cli import main

if __name__ == "__main__":
    main()
