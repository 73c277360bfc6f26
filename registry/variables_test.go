package registry

import (
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
)

func TestVariablesThatACommandLineNames(t *testing.T) {
	for line, want := range map[string]string{
		`docker run -i --rm -e X_TOKEN image`:                       "X_TOKEN",
		`/usr/bin/podman run --env A --env=B -eC -e=D -ie E image`:  "A B C D E",
		`nerdctl run -e A=1 --env=B= --env-file C --entrypoint D x`: "",
		`docker compose run --rm -e A notes`:                        "A",
		`cmd /c DOCKER.EXE run -e A image`:                          "A",
		`sh -c 'exec docker run -e "A" image'`:                      "A",
		`docker run -e OWN -e ${env:A} -e B${secret:b} image`:       "A",
		`docker run image -e`:                                       "",
		`node -e A`:                                                 "",
		`npx mcp-remote URL --header 'Authorization:$${A}'`:         "A",
		`npx mcp-remote URL --header 'Authorization:$${OWN}'`:       "",
		`notes --price $A --password pa$B`:                          "",
		`bash -lc 'notes --key "$A" $${B:-none} $1 $$'`:             "A B",
		`sh -c 'A=$(cat key); notes $A'`:                            "",
		`sh -c 'export A=$A-x; B="$B" notes'`:                       "A B",
		`cmd /c 'notes %A% 50%'`:                                    "A",
		`pwsh -Command 'notes $env:A $local'`:                       "A",
	} {
		words, err := shellquote.Split(line)
		if err != nil {
			t.Fatal(err)
		}
		entry := &Entry{Command: words[0], Args: words[1:], Env: map[string]string{"OWN": "1"}}
		if got := strings.Join(entry.CallerVariables(), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestCallerVariablesJoinsAllThreeKinds(t *testing.T) {
	entry := &Entry{
		Command: "docker", Args: []string{"run", "-e", "C", "-e", "A"},
		PassEnv: []string{"A"}, Env: map[string]string{"KEY": "${env:B}"},
	}
	if got := strings.Join(entry.CallerVariables(), " "); got != "A B C" {
		t.Errorf("the caller's: %q", got)
	}
	if got := strings.Join(entry.InheritedVariables(), " "); got != "A C" {
		t.Errorf("inherited: %q", got)
	}
}
