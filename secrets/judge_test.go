package secrets

import (
	"math/rand/v2"
	"strings"
	"testing"

	"toolctl/registry"
)

func TestJudge(t *testing.T) {
	for want, pairs := range map[Verdict][]string{
		Credential: {
			"API_KEY=abc123", "DB_PASSWORD=postgres", "TOKEN=my-secret-token", "Authorization=Bearer abc", "ENCRYPTION_KEY=supersecret",
			"STRIPE_KEY=rk-4f9a", "--key=k3y-9f8e7d", "TOKEN=your7Hq2Lm9Xz4Tb8Nc1", "PASSWORD=$ecret1", "PASSWORD=a<b>c1",
			"PASSWORD=$ecretPass1", "PASSWORD=<9fK2!xq7Lp>",
		},
		Placeholder: {
			"API_KEY=YOUR_API_KEY_HERE", "API_KEY=<your key>", "TOKEN=ghp_xxxxxxxxxxxxxxxxxxxx", "API_KEY=sk-...", "TOKEN=yourToken",
			"API_KEY=yourapikey", "TOKEN=token-goes-here", "TOKEN=REPLACE_WITH_TOKEN", "API_KEY={secret}", "API_KEY=[api key]",
			"API_KEY=sk-<key>", "NOTION_TOKEN=NOTION_TOKEN", "API_KEY=api-key", "Authorization=Bearer TOKEN", "PASSWORD=changeme", "TOKEN=你的令牌",
			"API_KEY=tu_clave_aqui", "API_KEY=sk-1234567890abcdef",
		},
		Reference: {
			"TOKEN=${X}", "TOKEN=$GH_TOKEN", "TOKEN=%TOKEN%", "TOKEN={env:X}", "TOKEN=$(gh auth token)", "TOKEN=`pass gh`", "TOKEN=$env:X",
			"TOKEN=op://vault/item/field", "TOKEN=${{ secrets.X }}", "TOKEN=$${X}", "TOKEN=process.env.TOKEN", "Authorization=Bearer ${X}",
		},
		Setting: {
			"X_TAG_KEY=production", "STRIPE_KEY=test", "--key=created_at", "AUTH=kerberos", "TOKEN=", "USE_AUTH=true",
			"GOOGLE_APPLICATION_CREDENTIALS=service-account.json", "PRIVATE_KEY=/etc/keys/app.pem",
		},
	} {
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			if got := Judge(name, value); got != want {
				t.Errorf("%s: got verdict %d, want %d", pair, got, want)
			}
		}
	}
}

// A real token that was taken for a placeholder would be lost.
func TestRandomTokensAreCredentials(t *testing.T) {
	const letters, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
	random := rand.New(rand.NewPCG(3, 4))
	for _, alphabet := range []string{digits + "abcdef", digits + letters, digits + letters + strings.ToUpper(letters) + "-_"} {
		for range 20_000 {
			token := make([]byte, 20+random.IntN(45))
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			if got := Judge("SERVICE_KEY", string(token)); got != Credential {
				t.Errorf("%s: got verdict %d", token, got)
			}
		}
	}
}

func TestPlaceholdersBecomeReferences(t *testing.T) {
	entry := &registry.Entry{
		Name: "a", URL: "https://h/mcp?api_key=<KEY>&team=<team>",
		Args: []string{"postgres://user:password@h/db", "YOUR_ACCESS_TOKEN", "your-project", "--token=xxxx"},
	}
	ReferToPlaceholders(entry, nil)
	equal(t, entry.URL, "https://h/mcp?api_key=${secret:a-api-key}&team=<team>")
	equal(t, entry.Args, []string{
		"postgres://user:${secret:a-password}@h/db", "${secret:a-access-token}", "your-project", "--token=${secret:a-token}",
	})
}

func TestStoredSecretsAreFoundAsWholeWords(t *testing.T) {
	entry := &registry.Entry{Args: []string{"https://h/v1-8d2e0c11/mcp", "v1-8d2e0c11x", "postgres", "${env:A}:v1-8d2e0c11"}}
	equal(t, MayHoldSecret(entry), true)
	equal(t, ReferToStored(entry, map[string]string{"s": "v1-8d2e0c11", "db": "postgres"}), []string{"s"})
	equal(t, entry.Args, []string{"https://h/${secret:s}/mcp", "v1-8d2e0c11x", "postgres", "${env:A}:${secret:s}"})

	usual := &registry.Entry{Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/srv/notes"}}
	equal(t, MayHoldSecret(usual), false)
}
