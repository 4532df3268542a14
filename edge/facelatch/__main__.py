from facelatch.cli.main import main

main()
