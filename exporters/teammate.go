package exporters

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolctl/registry"
)

// A project's files are committed, so teammates write entries there that our ledger knows nothing of.
// Such an entry is known by being exactly what some version of the workspace's file exports.

// The bounds on the search for earlier versions. Past them an entry counts as somebody else's.
const (
	maxVersions    = 20
	versionTimeout = 5 * time.Second
)

// catchUp records the entry of that name as ours, if a teammate exported it. entry is its present definition, or nil.
func (x *Exporter) catchUp(target Target, name string, entry *registry.Entry) error {
	old := x.Ledger.get(target.Path, name)
	if target.Workspace == "" || entry != nil && !entry.IsShared() || old != nil && (!old.Shared || old.At != nil) {
		return nil
	}
	file, err := x.open(target)
	if err != nil {
		return err
	}
	slot, err := file.slot(name, nil, nil)
	if err != nil || !slot.present {
		return err
	}
	record := *cmp.Or(old, newRecord(target, name, ModeAuto))
	if old == nil {
		record.Agents, record.Shared = []string{target.Agent.ID}, true
	} else if digest(slot.actual, old.Fields) != old.Digest {
		record.Fields = nil
	}
	// The export that accounts for most of the entry is the one that wrote it. The rest was added by hand.
	size, isNews := len(fieldsOf(slot.actual)), false
	try := func(version *registry.Entry, mode Mode) {
		if len(record.Fields) == size || version == nil || version.Kind != target.Kind {
			return
		}
		want, err := x.render(target, version, mode, record.Agents)
		if want == nil || err != nil {
			return
		}
		value := plain(want.Fields)
		fields := fieldsOf(value)
		if sum := digest(value, fields); len(fields) > len(record.Fields) && sum == digest(slot.actual, fields) && sameCommand(value, slot.actual) {
			record.Fields, record.Digest, record.Mode = fields, sum, mode
			isNews = old != nil || version != entry || mode != ModeAuto
		}
	}
	for _, mode := range []Mode{ModeAuto, ModeLauncher} {
		if try(entry, mode); len(record.Fields) < size {
			for _, version := range x.versionsOf(target.Workspace) {
				try(version.Entry(name), mode)
			}
		}
	}
	if !isNews {
		return nil
	}
	return x.Ledger.put(&record)
}

func sameCommand(a, b map[string]any) bool { return slices.Equal(argvOf(a), argvOf(b)) }

func (x *Exporter) versionsOf(workspace string) []*registry.File {
	if _, isRead := x.versions[workspace]; !isRead {
		x.versions[workspace] = committedVersions(workspace)
	}
	return x.versions[workspace]
}

// committedVersions lists the workspace's file as git has it, the newest first. They are only compared with, never run.
// There are none without git or a repository.
func committedVersions(workspace string) (versions []*registry.File) {
	path := under(workspace, registry.WorkspaceFile)
	if !exists(path) {
		return nil
	}
	var objects strings.Builder
	for commit := range strings.FieldsSeq(string(git(workspace, "", "rev-list", "-n", strconv.Itoa(maxVersions), "HEAD", "--", registry.WorkspaceFile))) {
		fmt.Fprintf(&objects, "%s:./%s\n", commit, registry.WorkspaceFile)
	}
	if objects.Len() == 0 {
		return nil
	}
	batch := bufio.NewReader(bytes.NewReader(git(workspace, objects.String(), "cat-file", "--batch=%(objectsize)")))
	for {
		header, err := batch.ReadString('\n')
		if err != nil {
			return versions
		}
		size, _ := strconv.ParseInt(strings.TrimSpace(header), 10, 64) // a commit that deleted the file has no size
		text, _ := io.ReadAll(io.LimitReader(batch, size))
		if version, err := registry.Parse(path, text); err == nil && version.Exists && int64(len(text)) == size {
			versions = append(versions, version)
		}
	}
}

// git returns what a command printed before it ended, failed, or passed the limits of time and size.
func git(dir, input string, args ...string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", args...)
	// The repository may be a stranger's. With no protocol allowed, a missing object starts no fetch, nor a program for one.
	command.Dir, command.Stdin, command.Env = dir, strings.NewReader(input), append(os.Environ(), "GIT_ALLOW_PROTOCOL=none")
	stdout, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		return nil
	}
	output, _ := io.ReadAll(io.LimitReader(stdout, registry.MaxFileSize))
	cancel()
	_ = command.Wait()
	return output
}
