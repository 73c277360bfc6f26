package secrets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// In these texts « and » surround what must be found.
var markedTexts = []string{
	`"API_TOKEN": "«fake-123»"`, `{"apiKey":"«a b\"c»","x":"y"}`, `api_key = '«fake»'`, `env = { GITHUB_TOKEN = "«abc»", A = "b" }`,
	`{\"password\":\"«hunter2»\"}`, "secret = \"\"\"«a\nb»\"\"\"", `"password": «123456»,`, `"token": "«expired-soon»"`,
	"  password: «hunter»\n", "  password: «correct horse battery» # note\n", "-  API_KEY: «fake-123»\r\n", "-API_KEY=«fake»",
	"X-Key: «fake-123»", "Authorization: Bearer «abc»", `"Authorization": "Basic «dTpw»"`, "Cookie: «a=1; b=2»\nHost: x",
	`curl -H 'Authorization: token «abcdef»' x`, "sent Bearer «fake-123» to it", "Basic «dXNlcjpwYXNz»", "TOKEN=«abc» run", "PASSWORD=«a;b&c»",
	`"-e", "DB_PASSWORD=«hunter2»", "image"`, `["--api-key=«x»"]`, "--api-key «fake» --verbose", `"--api-key", "«x»"`, `--token '«a b»'`,
	"\"--api-key\",\n    \"«x»\"", "+  \"--api-key\",\r\n+  \"«x»\",", "  - --api-key\n  - «x»\n", "-  - --api-key\n-  - «x»\n",
	"\"--token\", # why\n\"«abc»\"]", "\"--token\",\n-  // why\n-  \"«abc»\"", "- --token # why\n# more\n- «abc»\n", "--token «#abc»\n",
	"args: [--token, «abc», other]", "--token \\\n  «abc»", `[\"--token\",\"«abc»\"]`, "--Api-Key «x»", "server -token «abc» -v",
	"--refresh-token «abc»", "--verify-token «abc»", "--print-token=«abc»", "PRINT_TOKEN=«abc»",
	"postgres://app:«p@ss»@db:5432/x", "redis://:«pw»@h", "https://${env:USER}:«pw»@h", "https://«0123456789abcdef0123456789»@h/1",
	"https://h/mcp?api_key=«abc»&v=1#x", "https://h/?v=1&key=«abc»", `Get "https://h/?token=«abc»": EOF`,
	"Server=db;User Id=sa;Password=«p4ss»;Database=x", "Uid=a;Pwd=«b»;", "host=db password=«x1» sslmode=off",
	"got «ghp_0123456789abcdefghij».", `line\n«sk-0123456789abcdefghijklmn»`, "«AKIAIOSFODNN7EXAMPLE»", "«eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln»",
	"«-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----»\n", "AWS_SECRET_ACCESS_KEY=«/Jalr/K7MDENGbPx»", "PASSWORD=«$ecret1»",
	"  PRIVATE_KEY: |\n    «abc\n    def»\n  other: x", "token: «abc123» was refused", `password = "«two words»"`,
}

var harmlessTexts = []string{
	`API_TOKEN = "${secret:github-token}"`, `"token": "${env:X}"`, "TOKEN=${X}", "TOKEN=$X", "token: {env:X}", `"apiKey": "${X:-}"`, "TOKEN=%X%",
	`"Authorization": "Bearer ${secret:x}"`, "Authorization: Bearer $TOKEN", `"token": "$myToken"`, "${secret:a}${secret:b}", `"--api-key", "${secret:x}"`,
	"https://u:${secret:pw}@h?token=${env:T}", "https://${env:USER}@h", "ssh://git@h:22/x", "http://localhost:8080/a@b", "TOKEN=<your-token>", "--token", "TOKEN=***",
	`bearer_token_env_var = "GITHUB_TOKEN"`, `env_vars = ["API_TOKEN", "B"]`, `pass_env = ["GITHUB_TOKEN"]`, "TOKEN_FILE=/run/t", "MAX_TOKENS=100", "AUTH_MODE=none",
	"secret demo is not set; run toolctl secret set demo", "token: expired", "invalid token: signature does not match", `server "auth": exit status 1`,
	`Bearer realm="x"`, "Bearer token is missing", "Basic usage", "--token is required", "--token-file x", "--password --verbose", "-e GITHUB_TOKEN image",
	`"-e", "GITHUB_TOKEN", "image"`, `"--auth", "--x"`, `"TOKEN=", "x"`, `"token": ""`, `"auth": {"a": 1}`, "auth:\n  type: x", `"progressToken": "a1"`, `"token": null,`,
	"GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json", "npm_config_user_agent_string", "sk-learn-is-a-long-package-name", "PWD=/x", "if token == other",
	`"--auth"]`, "  - --auth\n  - --verbose", "-----BEGIN CERTIFICATE-----", "oauth = true", "-token handling", "write ${secret:NAME}, or use secret:NAME",
	"toolctl serve --print-token shows it", `["--rotate-api-key", "stdio"]`,
}

func TestFindCredentials(t *testing.T) {
	unmark := strings.NewReplacer("«", "", "»", "")
	for _, marked := range append(markedTexts, harmlessTexts...) {
		text, got, done := unmark.Replace(marked), "", 0
		for _, span := range FindCredentials(text) {
			got, done = got+text[done:span[0]]+"«"+text[span[0]:span[1]]+"»", span[1]
		}
		if got += text[done:]; got != marked {
			t.Errorf("got %q\nwant %q", got, marked)
		}
		if once := new(Redactor).String(text); new(Redactor).String(once) != once {
			t.Errorf("masking %q again gives %q", once, new(Redactor).String(once))
		}
	}
}

func TestKnownValuesJoinWhatIsFoundByItsLooks(t *testing.T) {
	overlapping := FindCredentials("/hook-k-1/ TOKEN=abhook-k-1 x hook-k-1", "hook-k-1", "ok-k-1 x", "")
	equal(t, overlapping, [][2]int{{1, 9}, {17, 29}, {30, 38}})
}

func TestShortKnownValuesCountOnlyWhole(t *testing.T) {
	for _, text := range []string{`"a": "mole"`, `a = ['mole']`, "a: mole # b", "- mole\r\n", "a: [b, mole]"} {
		start := strings.Index(text, "mole")
		equal(t, FindCredentials(text, "mole"), [][2]int{{start, start + 4}})
	}
	for _, text := range []string{`"a": "molecule"`, `"a": "a mole"`, `"mole": 1`, `'mole' = 1`, "- mole: 1", "# mole"} {
		equal(t, len(FindCredentials(text, "mole")), 0)
	}
}

func FuzzFindCredentials(f *testing.F) {
	for _, text := range append(markedTexts, harmlessTexts...) {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, span := range FindCredentials(text) {
			if span[0] < done || span[1] <= span[0] || span[1] > len(text) {
				t.Fatalf("bad range %v in %q", span, text)
			}
			done = span[1]
		}
	})
}

func TestIsCredentialName(t *testing.T) {
	for want, names := range map[bool]string{
		true: "GITHUB_TOKEN GITHUB_TOKEN_WORK apiKey APIKey X-Api-Key OPENAI_API_KEY_2 STRIPE_KEY PGPASSWORD MYSQL_PWD DB_PASS GH_PAT Authorization client_secret AWS_ACCESS_KEY_ID TOOLCTL_PASSPHRASE",
		false: "PATH PWD OLDPWD SSH_AUTH_SOCK XAUTHORITY SSH_ASKPASS HTTPS_PROXY NODE_EXTRA_CA_CERTS SSL_CERT_FILE GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 DBUS_SESSION_BUS_ADDRESS " +
			"GNOME_KEYRING_CONTROL TOKENIZERS_PARALLELISM MAX_TOKENS TOKEN_FILE PASSWORD_STORE_DIR PUBLIC_KEY SystemRoot ComSpec PATHEXT APPDATA LOCALAPPDATA key",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredentialName(name) != want {
				t.Errorf("IsCredentialName(%q) is not %t", name, want)
			}
		}
	}
}

func TestRedactorKnowsEncodedForms(t *testing.T) {
	const value = "p/ä<s> \"w+rd\"?"
	var r Redactor
	r.Add(value, "first line of it\nsecond line of it\n", "abcdef", "defghi", "no")
	asJSON, err := json.Marshal(value)
	must(t, err)
	for _, form := range []string{
		value, strings.Trim(string(asJSON), `"`), `p/\u00e4<s> \"w+rd\"?`, url.QueryEscape(value), url.PathEscape(value),
		base64.StdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)), "second line of it", "abcdefghi",
	} {
		equal(t, r.String("no ("+form+")"), "no (***)")
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := r.String(base64.StdEncoding.EncodeToString([]byte(user + value))); len(got) > len("123456***123") {
			t.Errorf("after %q: %s", user, got)
		}
	}
	equal(t, string(r.Bytes([]byte("abcdef TOKEN=unknown1"))), "*** TOKEN=***")
}

func TestRedactorIsConcurrent(t *testing.T) {
	var r Redactor
	var users sync.WaitGroup
	values, _ := manySecrets(20)
	for _, value := range values {
		users.Go(func() {
			r.Add(value)
			equal(t, r.String(value), "***")
		})
	}
	users.Wait()
}

// BenchmarkRedactor includes texts that would take a careless scan quadratic time.
func BenchmarkRedactor(b *testing.B) {
	var r Redactor
	values, _ := manySecrets(200)
	for _, value := range values {
		r.Add(value)
	}
	for i, unit := range []string{`{"level":"info","msg":"listening on port 8080"}` + "\n", "token:", "token: a ", "${", "a://", "token=a;", "--token ", "bearer ", `"`, "-", "token: |\n"} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.String(text)
			}
		})
	}
}
