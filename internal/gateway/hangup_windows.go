package gateway

// hasHungUp cannot tell on Windows, where a closed pipe shows at the next read or write.
func hasHungUp(any) bool { return false }
