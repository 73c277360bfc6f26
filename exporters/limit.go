package exporters

import "fmt"

// MaxEntries bounds the entries that one command imports from a file, or exports to all its agents together.
// A change is planned whole in memory, at some 15 KB for each.
const MaxEntries = 30_000

var errTooManyServers = fmt.Errorf("the file has over %d servers, the limit for an import; split it", MaxEntries)
