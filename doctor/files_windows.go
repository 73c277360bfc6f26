package doctor

// openFileLimit is only a large number, since Windows allows millions of handles.
func openFileLimit() int { return 1 << 16 }
