int own_library() { return 0; }
