complete --keep-order --exclusive --command cudaup --arguments "(CUDAUP_COMPLETE=fish cudaup -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
