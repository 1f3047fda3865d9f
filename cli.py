"""`python cli.py ...` is the same as `vecraga ...`."""

from vecraga.commands.main import main

if __name__ == "__main__":
    main()
