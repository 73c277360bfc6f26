package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/splice"
	"toolctl/internal/txn"
)

const trustVersion = 1

// Claim is one thing in a workspace that needs the user's trust.
type Claim struct {
	// Key is an entry's name, "secret:NAME", "catalog:NAME", or "." for the workspace's own programs.
	Key string
	// Digest stands for the parts that decide what runs and what it gets.
	Digest string
	// Entry is those parts of an entry, and Variable is where a secret is to be taken from.
	Entry    *Entry
	Variable string
	// URL is a catalog's address.
	URL string
}

// Label is the key for a sentence or a table, where "secret:NAME" would be taken for a credential and masked.
func (c Claim) Label() string { return strings.Replace(c.Key, "secret:", "secret.", 1) }

// CatalogClaim precedes a catalog's name in the key of its claim.
const CatalogClaim = "catalog:"

// Programs is the claim to run the executables and the code that are in the workspace itself.
var Programs = Claim{Key: ".", Digest: "programs"}

// Claim returns what trusting the entry means. Its description, timeouts and off switch are no part of that.
func (e *Entry) Claim() Claim {
	terms := *e
	terms.Description, terms.Source, terms.StartupTimeout, terms.CallTimeout = "", nil, 0, 0
	if !e.IsSwitch() {
		terms.Enabled = nil
	}
	// %#v is exact for every value that TOML can hold, and sorts maps.
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %#v", e.Kind, splice.Plain(terms.Table())))
	return Claim{Key: e.Name, Digest: hex.EncodeToString(digest[:]), Entry: &terms}
}

// Claims lists all that a workspace's file asks to be trusted with.
func (f *File) Claims() []Claim {
	var claims []Claim
	for _, entry := range f.Entries() {
		if !entry.IsSwitch() || *entry.Enabled {
			claims = append(claims, entry.Claim())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Secrets)) {
		if variable := f.Secrets[name].Env; variable != "" {
			claims = append(claims, Claim{Key: "secret:" + name, Digest: variable, Variable: variable})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Catalogs)) {
		digest := sha256.Sum256([]byte(f.Catalogs[name].URL))
		claims = append(claims, Claim{Key: CatalogClaim + name, Digest: hex.EncodeToString(digest[:]), URL: f.Catalogs[name].URL})
	}
	return claims
}

// grant is a claim that the user accepted.
type grant struct {
	Digest string `json:"digest"`
	// Shown is the claim as text without credentials, to show a later change against.
	Shown string `json:"shown,omitempty"`
}

// Trust is what the user has accepted of one workspace.
type Trust struct {
	// places are the workspace and, for a git worktree, the same folder in the main checkout.
	places []string
	grants map[string]grant
}

// TrustPath is the file that holds the trust of all workspaces.
func TrustPath(stateDir string) string { return filepath.Join(stateDir, "trust.json") }

// LoadTrust reads a workspace's trust for looking only.
func LoadTrust(stateDir, workspace string) (*Trust, error) {
	data, err := os.ReadFile(TrustPath(stateDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return ParseTrust(TrustPath(stateDir), data, workspace)
}

// ParseTrust is LoadTrust for a file that was already read.
func ParseTrust(path string, data []byte, workspace string) (*Trust, error) {
	var stored struct {
		Version int              `json:"version"`
		Grants  map[string]grant `json:"grants"`
	}
	var err error
	if len(data) > 0 {
		err = json.Unmarshal(data, &stored)
	}
	if newer := txn.NewerFormat(path, stored.Version, trustVersion); newer != nil {
		return nil, newer
	}
	if err != nil {
		return nil, fmt.Errorf("%s: the record of trust is damaged (%w); delete it and run toolctl trust again", path, err)
	}
	trust := &Trust{places: []string{workspace}, grants: map[string]grant{}}
	maps.Copy(trust.grants, stored.Grants)
	if main := inMainCheckout(workspace); main != "" {
		trust.places = append(trust.places, main)
	}
	return trust, nil
}

// inMainCheckout maps a folder of a git worktree to the main checkout, or returns "".
// An archive can hold a forged .git file, so the main repository must point back at this worktree.
func inMainCheckout(workspace string) string {
	root := nearestWith(workspace, ".git")
	link := func(path, prefix string) string {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<16 {
			return ""
		}
		text, _ := os.ReadFile(path)
		target := strings.TrimPrefix(strings.TrimSpace(string(text)), prefix)
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		target, _ = filepath.EvalSymlinks(target)
		return target
	}
	private := link(filepath.Join(root, ".git"), "gitdir: ") // MAIN/.git/worktrees/NAME
	repository := filepath.Dir(filepath.Dir(private))
	if root == "" || filepath.Base(filepath.Dir(private)) != "worktrees" || filepath.Base(repository) != ".git" ||
		link(filepath.Join(private, "gitdir"), "") != filepath.Join(root, ".git") {
		return ""
	}
	return filepath.Join(filepath.Dir(repository), strings.TrimPrefix(workspace, root))
}

// Has reports whether the user accepted the claim as it stands.
func (t *Trust) Has(claim Claim) bool {
	return slices.ContainsFunc(t.places, func(place string) bool { return t.grants[claim.Key+" "+place].Digest == claim.Digest })
}

// Earlier is the text of what the user last accepted under the claim's key, or empty.
func (t *Trust) Earlier(claim Claim) string {
	for _, place := range t.places {
		if shown := t.grants[claim.Key+" "+place].Shown; shown != "" {
			return shown
		}
	}
	return ""
}

// GivesElsewhere reports whether an entry that was trusted in another workspace refers to the secret.
func (t *Trust) GivesElsewhere(secret string) bool {
	for key, grant := range t.grants {
		if _, place, _ := strings.Cut(key, " "); place != t.places[0] && strings.Contains(grant.Shown, "${secret:"+secret+"}") {
			return true
		}
	}
	return false
}

// Grant records the claim in the text of the trust file.
func (t *Trust) Grant(text Text, claim Claim, shown string) error {
	key := claim.Key + " " + t.places[0]
	t.grants[key] = grant{claim.Digest, shown}
	if err := text.Set(splice.Path{"version"}, trustVersion); err != nil {
		return err
	}
	return text.Set(splice.Path{"grants", key}, splice.Object{{Key: "digest", Value: claim.Digest}, {Key: "shown", Value: shown}})
}

// Revoke takes back all of the workspace's trust, and reports whether there was any.
func (t *Trust) Revoke(text Text) (bool, error) {
	had := false
	for _, key := range slices.Sorted(maps.Keys(t.grants)) {
		if _, place, _ := strings.Cut(key, " "); slices.Contains(t.places, place) {
			had = true
			delete(t.grants, key)
			if err := text.Delete(splice.Path{"grants", key}); err != nil {
				return false, err
			}
		}
	}
	return had, nil
}
