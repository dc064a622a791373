install "$PROGRAM" manager
