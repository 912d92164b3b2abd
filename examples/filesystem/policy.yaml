# For @modelcontextprotocol/server-filesystem. Name the folder with --context '{"folder":"/absolute/path"}'.
# Paths are judged by their text, so keep symbolic links out of the folder. See docs/mcp.md.
version: 1
name: filesystem
context: { folder: string }
constants:
  # Files that programs run or obey without being asked to.
  startup: "**/{.*,*.sh,makefile,package.json,agents.md,claude.md}/**"

tools:
  list_allowed_directories: { effect: read }

  list_directory:
    remember:
      # In lower case, since README.md and readme.md are one file on macOS and Windows.
      - {
          as: listings,
          key: 'args.path.endsWith("/") ? args.path : args.path + "/"',
          value: 'result.content.lowerAscii() + "\n"',
          expires: 10m,
        }

  read_media_file:
    remember:
      - { as: seen, key: args.path, value: "true", expires: 1h }

  read_multiple_files:
    effect: read
    let: { paths: args.paths }
    remember:
      # This tool reports a file that it could not read inside a successful result.
      - as: seen
        each: 'args.paths.filter(path, !result.content.contains(path + ": Error - "))'
        key: item
        value: "true"
        expires: 1h
      - as: absent
        when: 'size(args.paths) == 1 && result.content.startsWith(args.paths[0] + ": Error - ENOENT")'
        key: args.paths[0]
        value: "true"
        expires: 10m

  write_file:
    repeatable: true
    let:
      name: args.path.substring(args.path.lastIndexOf("/") + 1)
      parent: args.path.substring(0, args.path.lastIndexOf("/") + 1)
    rules:
      - id: overwrite-after-reading
        says: >-
          A file is overwritten only after all of it was read. To create a file, first call list_directory on its
          folder, or, if its name is not ASCII, read_multiple_files on its path alone.
        # The server takes two Unicode spellings of a name for one file, so a listing vouches only for an ASCII name.
        require: >
          args.path in seen || args.path in absent ||
          (parent in listings && name.matches("^[ -~]+$") && !(name in [".", ".."]) && !name.contains("\\") &&
            !listings[parent].contains("] " + name.lowerAscii() + "\n"))
    remember:
      - { as: seen, key: args.path, value: "true", expires: 1h }

  edit_file:
    rules:
      - id: edit-after-reading
        says: A file is edited only after all of it was read.
        require: args.path in seen

  move_file:
    let: { paths: "[args.source, args.destination]" }
    rules:
      - id: move-after-reading
        says: Only a file that was read is moved. A folder never is, since it may hold a .env file.
        require: args.source in seen
    forget:
      - { from: seen, key: args.source }
      - { from: seen, key: args.destination }
      - { from: listings }
      - { from: absent }

groups:
  # These results hold nothing that another person wrote. A file's text does, and so do the names in a listing.
  own_words:
    tools: [list_allowed_directories, get_file_info, write_file, create_directory, move_file]
    trusted: true

  reading:
    tools:
      [
        read_text_file,
        read_file,
        read_media_file,
        list_directory,
        list_directory_with_sizes,
        directory_tree,
        search_files,
        get_file_info,
      ]
    effect: read
    let: { paths: "[args.path]" }

  reading_text:
    tools: [read_text_file, read_file]
    remember:
      - { as: seen, key: args.path, value: "true", when: "!has(args.head) && !has(args.tail)", expires: 1h }

  writing_one_path:
    tools: [write_file, edit_file, create_directory]
    let: { paths: "[args.path]" }

  writing:
    tools: [write_file, edit_file, create_directory, move_file]
    rules:
      - id: startup-files
        says: Once others' text has been read, you confirm changes to hidden files, scripts and agents' instructions.
        when: tainted
        require: >
          paths.all(path, !inside(path, context.folder) ||
            !glob(("/" + path.substring(path.startsWith(context.folder) ? size(context.folder) : 0)).lowerAscii(), startup))
        otherwise: confirm
    limits:
      - id: hourly-writes
        says: At most 20 writes an hour.
        across: all
        within: 1h
        max: 20

  every_path:
    tools:
      [
        read_text_file,
        read_file,
        read_media_file,
        read_multiple_files,
        list_directory,
        list_directory_with_sizes,
        directory_tree,
        search_files,
        get_file_info,
        write_file,
        edit_file,
        create_directory,
        move_file,
      ]
    rules:
      - id: inside-folder
        says: Every path is absolute and inside the allowed folder.
        require: paths.all(path, inside(path, context.folder))
      - id: no-env
        says: Files and folders named like .env, .env.local or prod.env are never touched.
        require: paths.all(path, !glob(path.lowerAscii(), "**/{.env*,*.env}/**"))
