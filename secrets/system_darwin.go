package secrets

import "context"

const systemBackend = Keychain

func exchangeWithSystem(ctx context.Context, rec *record, req request) (response, error) {
	return exchangeWithKeychain(ctx, "/usr/bin/security", rec.Namespace, req)
}
