from protoc.cli import main

main()
