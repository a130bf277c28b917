from runtail._cli import main

raise SystemExit(main())
