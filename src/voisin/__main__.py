from voisin.cli import main

main()
