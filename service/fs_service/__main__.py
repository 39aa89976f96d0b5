from fs_service.cli import main

if __name__ == "__main__":  # Child processes can import this file too.
    main()
