"""Where the program starts, so that Ctrl-C is quiet even while the commands are being imported."""


def main() -> None:
    try:
        from protoc import cli
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    cli.main()


if __name__ == "__main__":
    main()
