from reflect_site.cli import main

main()
