from fs_service.cli import main

if __name__ == "__main__":  # The process that parses large uploads imports this file too.
    main()
