import sys

from .long_run import main

sys.exit(main())
