from qpn.cli import main

main()
