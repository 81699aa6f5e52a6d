#!/usr/bin/env python
from reflect_site.cli import main

if __name__ == "__main__":
    main()
