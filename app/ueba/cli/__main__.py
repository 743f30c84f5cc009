import sys

from ueba.cli.main import main

sys.exit(main())
