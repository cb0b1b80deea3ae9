from ops_console.cli import main

main(prog_name="ops-console")
