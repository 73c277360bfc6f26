package secrets

import "context"

const systemBackend = SecretService

func serveChild() {}

func exchangeWithSystem(context.Context, *record, request) (response, error) {
	return response{}, &absentError{"this build reaches no OS keyring"}
}
