version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The module's path already says "nodewell"; the directories do not repeat it.
    - PACKAGE_DIRECTORY_MATCH
    # Services are named for what they hold, as in NodeMetadata.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
