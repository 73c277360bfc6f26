package app

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"time"

	"toolctl/internal/gateway/front"
	"toolctl/internal/statefile"
)

const (
	gatewayTokenName = "gateway-token"
	// gatewayTokenWait leaves the lock's holder time to have the keyring unlocked.
	gatewayTokenWait = 10 * time.Minute
)

// GatewayToken returns the bearer token of the gateway over HTTP, and makes it on first use.
func (a *App) GatewayToken(ctx context.Context) (string, error) {
	// The lock makes a gateway and an agent that start together agree on the token.
	unlock, err := statefile.Lock(ctx, filepath.Join(a.Dirs.State, gatewayTokenName+".lock"), gatewayTokenWait)
	if err != nil {
		return "", err
	}
	defer unlock()
	stored, err := a.Secrets.Get(ctx, gatewayTokenName)
	if err != nil {
		return "", err
	}
	token, isStored := stored[gatewayTokenName]
	if !isStored {
		token = rand.Text()
		return token, a.SetSecrets(ctx, map[string]string{gatewayTokenName: token})
	}
	if err := front.CheckToken(token); err != nil {
		return "", fmt.Errorf("secret %s: %w; run toolctl secret remove %[1]s to get a new one", gatewayTokenName, err)
	}
	return token, nil
}
