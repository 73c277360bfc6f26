package remote

import (
	"net/http"
	"slices"
)

// SuggestsOlderTransport reports whether the answer to initialize has a status after which the specification has a
// client try HTTP+SSE.
func SuggestsOlderTransport(status int) bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status)
}
