version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The module's path already says "nodewell"; the directories do not repeat it.
    - PACKAGE_DIRECTORY_MATCH
breaking:
  use:
    - FILE
