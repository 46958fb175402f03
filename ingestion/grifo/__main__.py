from grifo.cli import main

main(prog_name="grifo")
