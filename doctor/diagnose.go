package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"toolctl/internal/mcpclient"
	"toolctl/internal/suggest"
	"toolctl/plugins"
	"toolctl/registry"
	"toolctl/secrets"
)

// fail records a fault, and supplies the next step where its source could not know one.
func (c *check) fail(stage Stage, fault *plugins.Fault) {
	r := &c.result
	r.Status, r.Stage, r.Cause, r.HTTPStatus, r.Stderr = Error, stage, fault.Cause, fault.HTTPStatus, c.evidence.Stderr
	r.Summary, r.Fix = fault.Detail, cmp.Or(fault.Fix, c.nextStep(stage, fault.Cause))
	switch {
	case fault.Cause == plugins.CauseExited:
		r.ExitCode = &fault.ExitCode
	case fault.Cause == mcpclient.CauseTimeout:
		r.Summary += " within " + c.limit.String()
	case stage == StageHandshake && (fault.Cause == mcpclient.CauseRejected || fault.Cause == mcpclient.CauseProtocol):
		r.Summary = "the handshake failed: " + r.Summary
	}
	r.Detail = c.progress(stage, fault)
	if c.entry.Command == "" || stage != StageHandshake && stage != StageList || fault.Cause == plugins.CauseDriver {
		return
	}
	if root, found := c.rootCause(fault); found {
		r.Cause, r.Fix, r.Detail = root.Cause, root.Fix, cmp.Or(root.Detail, r.Detail)
		r.Summary += ": " + root.Summary
	}
}

// progress says how far the check came.
func (c *check) progress(stage Stage, fault *plugins.Fault) string {
	switch {
	case stage == StageList:
		return "the server completed the handshake, but did not list what it advertises"
	case c.entry.Command != "" && stage == StageHandshake:
		return "the server started, but did not complete the handshake"
	case c.entry.Command != "":
		return "the server was not started"
	case stage == StageResolve || fault.Cause == CauseNoDriver:
		return "the server was not contacted"
	case fault.HTTPStatus != 0:
		return fmt.Sprintf("the handshake ended at an answer with HTTP status %d", fault.HTTPStatus)
	}
	return "no handshake with the server was completed"
}

func (c *check) nextStep(stage Stage, cause plugins.Cause) string {
	switch {
	case cause == mcpclient.CauseTimeout && stage != StageList && c.entry.Command == "":
		return fmt.Sprintf("check its url, and any VPN, proxy or firewall on the way; if it is only slow, run toolctl doctor %s --timeout %s and set its startup_timeout",
			c.entry.Name, 4*c.limit)
	case cause == mcpclient.CauseTimeout && stage == StageHandshake && downloads(c.entry.Command) && len(c.evidence.Stderr) == 0:
		return fmt.Sprintf("%s may still be downloading the server: check your connection and any proxy, then run toolctl doctor %s --timeout %s",
			filepath.Base(c.entry.Command), c.entry.Name, 4*c.limit)
	case cause == mcpclient.CauseTimeout && stage == StageHandshake:
		return fmt.Sprintf("check that its arguments start an MCP server on %s; if it is only slow, run toolctl doctor %s --timeout %s and set its startup_timeout",
			c.entry.Driver(), c.entry.Name, 4*c.limit)
	case cause == mcpclient.CauseTimeout:
		return fmt.Sprintf("check what it is waiting for; if it is only slow, run toolctl doctor %s --timeout %s", c.entry.Name, 4*c.limit)
	case cause == mcpclient.CauseRejected && c.entry.Command == "":
		return "read the server's log or status page, and check the entry with toolctl show " + c.entry.Name
	case cause == mcpclient.CauseProtocol:
		return "update the server, or report this to its authors"
	}
	return "check its settings with toolctl show " + c.entry.Name
}

// downloads reports whether the command fetches a server before its first start.
func downloads(command string) bool {
	name, _, _ := strings.Cut(filepath.Base(command), ".")
	return slices.Contains([]string{"npx", "pnpx", "bunx", "uvx", "pipx", "dnx", "docker", "podman"}, strings.ToLower(name))
}

// weighNoise warns of text where messages belong. toolctl copes with it, but an agent that reaches the server itself may not.
func (c *check) weighNoise() {
	if c.evidence.NoiseLines == 0 {
		return
	}
	r := &c.result
	where, fix := "on stdout", "make the server log to stderr"
	if c.entry.Command == "" {
		where, fix = "among its messages", "report it to the server's operator"
	}
	// The line is not escaped, which could hide a secret in it from redaction.
	quote := fmt.Sprintf(`%s %s that %s does not allow, beginning: "%s"`, plural(c.evidence.NoiseLines, "line"), where, strings.ToUpper(string(c.entry.Kind)), c.evidence.FirstNoise) //nolint:gocritic // see above
	if r.Status == Error {
		r.Detail += "; it printed " + quote
		return
	}
	if c.entry.Kind == registry.MCP {
		fix += ", or run toolctl export with --mode launcher"
	}
	r.warn(Concern{CauseNoise, "noise " + where, "it printed " + quote, "some agents disconnect on this: " + fix})
}

func (c *check) noDriver() *plugins.Fault {
	return &plugins.Fault{
		Cause:  CauseNoDriver,
		Detail: fmt.Sprintf("cannot be checked: toolctl has no driver for the transport %q", c.entry.Driver()),
		Fix:    "check it from an agent, or use a transport that has a driver: " + strings.Join(slices.Sorted(maps.Keys(c.Drivers)), ", "),
	}
}

// unresolved describes a failure to fill in references. Such errors read "cause; next step".
func (c *check) unresolved(err error) *plugins.Fault {
	if fault, isFault := errors.AsType[*plugins.Fault](err); isFault && fault.Cause == CauseUntrusted {
		return fault
	}
	fault := &plugins.Fault{Cause: CauseUnresolved}
	parts := []error{err}
	missing, isMissing := errors.AsType[*secrets.MissingError](err)
	switch {
	case isMissing && len(missing.Secrets) > 0:
		fault.Cause = CauseSecretMissing
		parts = []error{&secrets.MissingError{Secrets: missing.Secrets}, &secrets.MissingError{Variables: missing.Variables}}
	case isMissing:
		fault.Cause = CauseVariableMissing
	case errors.Is(err, secrets.ErrLocked):
		fault.Cause = CauseStoreLocked
	case errors.Is(err, secrets.ErrUnavailable):
		fault.Cause = CauseStoreUnavailable
	}
	var details, fixes []string
	for _, part := range parts {
		if detail, fix, _ := strings.Cut(part.Error(), "; "); detail != "" {
			details, fixes = append(details, detail), append(fixes, fix)
		}
	}
	if fault.Cause == CauseSecretMissing {
		for _, name := range missing.Secrets {
			if nearest, isClose := suggest.Nearest(name, c.storedSecrets()); isClose {
				fixes = append(fixes, fmt.Sprintf("or did you mean the stored %s?", nearest))
			}
		}
	}
	fault.Detail, fault.Fix = strings.Join(details, "; "), strings.Join(fixes, "; ")
	return fault
}
