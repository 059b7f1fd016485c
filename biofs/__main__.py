from biofs.cli import main

raise SystemExit(main())
