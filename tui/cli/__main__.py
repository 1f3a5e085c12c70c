from handrail.tui.cli.main import main

raise SystemExit(main())
