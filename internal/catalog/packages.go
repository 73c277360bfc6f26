package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"toolctl/registry"
)

const (
	wayNPM    = "npm"
	wayPyPI   = "pypi"
	wayOCI    = "oci"
	wayNuGet  = "nuget"
	wayRemote = "remote"
)

func packageWays() []string { return []string{wayNPM, wayPyPI, wayOCI, wayNuGet} }

// launcher is the program for a type of package. A record's runtimeHint is not obeyed.
type launcher struct {
	command string
	// lead goes before the runtime arguments, and separator between the package and its own.
	lead, separator []string
}

func launcherOf(way string) launcher {
	switch way {
	case wayNPM:
		return launcher{command: "npx", lead: []string{"-y"}}
	case wayPyPI:
		return launcher{command: "uvx"}
	case wayOCI:
		return launcher{command: "docker", lead: []string{"run", "-i", "--rm"}}
	case wayNuGet:
		return launcher{command: "dnx", lead: []string{"--yes"}, separator: []string{"--"}}
	}
	return launcher{}
}

func (o *Offer) usePackage(spec packageSpec) error {
	switch {
	case launcherOf(o.Way).command == "":
		return errors.New("toolctl runs only npm, pypi, oci and nuget packages")
	case spec.Transport.Type != "" && spec.Transport.Type != registry.TransportStdio:
		return errors.New("the package serves HTTP, so it must be started separately and added by its URL")
	case spec.FileSha256 != "":
		o.warnings = append(o.warnings, "the record gives a file hash, which the launcher does not check")
	}
	if err := o.pin(spec); err != nil {
		return err
	}
	for _, variable := range spec.EnvironmentVariables {
		if err := o.addVariable(variable); err != nil {
			return err
		}
	}
	for i := 0; i < len(spec.RuntimeArguments); i++ {
		argument := spec.RuntimeArguments[i]
		if argument.Name == "" && argument.Value == "-e" && i+1 < len(spec.RuntimeArguments) {
			i++
			argument = spec.RuntimeArguments[i]
			argument.Name = "-e"
		}
		if err := o.addRuntimeArgument(argument); err != nil {
			return err
		}
	}
	for _, argument := range spec.PackageArguments {
		if err := o.addArgument(argument); err != nil {
			return err
		}
	}
	return nil
}

// pin checks that the launcher can read the identifier and version only as one exact package.
func (o *Offer) pin(spec packageSpec) error {
	id, version := spec.Identifier, spec.Version
	base, err := url.Parse(spec.RegistryBaseURL)
	if err != nil {
		return errors.New("its package registry is not an address")
	}
	if o.Way == wayOCI {
		return o.pinImage(id, version, base.Host)
	}
	o.packageHost = base.Hostname()
	isName, joint := isWord(id, "._-"), "@"
	isExact := isWord(version, ".+-") && version[0] <= '9' && !hasAnySuffix(strings.ToLower(version), ".x")
	switch o.Way {
	case wayNPM:
		if scope, name, _ := strings.Cut(id, "/"); strings.HasPrefix(scope, "@") {
			isName = isWord(scope[1:], "._-") && isWord(name, "._-")
		}
		release, _, _ := strings.Cut(version, "+")
		isExact = isExact && semver.Canonical("v"+version) == "v"+release
	case wayPyPI:
		joint = "=="
	}
	isFile := func(text string) bool {
		return hasAnySuffix(strings.ToLower(text), ".tgz", ".tar", ".gz", ".bz2", ".xz", ".zst", ".zip", ".whl", ".nupkg")
	}
	switch {
	case !isName || isFile(id):
		return fmt.Errorf("%q is not the name of a package", id)
	case !isExact || isFile(version):
		return fmt.Errorf("it gives no exact version (%q)", version)
	}
	o.identifier, o.pinned = id, id+joint+version
	return nil
}

func (o *Offer) pinImage(reference, version, host string) error {
	name, tag, sum := splitImage(reference)
	if first, _, _ := strings.Cut(name, "/"); host != "" && !strings.ContainsAny(first, ".:") {
		name = host + "/" + name
	}
	if tag == "" && sum == "" {
		tag = version
	}
	const digestLength = len("sha256:") + 64
	switch {
	case !isWord(name, "._-/:") || strings.Contains(name, "//") || strings.Contains(name, "..") || tag != "" && !isWord(tag, "._-"):
		return fmt.Errorf("%q is not the name of an image", reference)
	case sum != "" && (len(sum) != digestLength || !strings.HasPrefix(sum, "sha256:") || !isWord(sum, ":")):
		return fmt.Errorf("%q has a malformed digest", reference)
	case sum == "" && !strings.ContainsAny(tag, "0123456789"):
		return fmt.Errorf("it gives no exact version (%q)", tag)
	}
	o.identifier, o.pinned = name, strings.TrimSuffix(strings.TrimSuffix(name+":"+tag, ":")+"@"+sum, "@")
	return nil
}

func splitImage(reference string) (name, tag, sum string) {
	name, sum, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, tag = name[:colon], name[colon+1:]
	}
	return name, tag, sum
}

// names reports whether a word of a command line is the offer's package, at any version.
func (o *Offer) names(word string) bool {
	rest, ok := strings.CutPrefix(word, o.identifier)
	return ok && (rest == "" || strings.ContainsRune("@=:", rune(rest[0])))
}

func (o *Offer) addVariable(spec inputSpec) error {
	switch {
	case !registry.IsVariableName(spec.Name) || !isLabel(spec.Name):
		return fmt.Errorf("%q is not the name of a variable", spec.Name)
	case steersPrograms(spec.Name) && (spec.Value != "" || spec.Default != "" || len(spec.Choices) > 0):
		return fmt.Errorf("it sets %s, which changes what code runs or where it connects", spec.Name)
	}
	return o.add(slot{place: inEnv, name: spec.Name}, spec.Name, spec)
}

// addRuntimeArgument admits only the launcher's flags that are known to leave the choice of code alone.
func (o *Offer) addRuntimeArgument(spec inputSpec) error {
	flag := cmp.Or(spec.Name, spec.Value, spec.Default)
	is := func(way string, flags ...string) bool { return o.Way == way && slices.Contains(flags, flag) }
	switch {
	case spec.Name == "" && o.names(flag), is(wayNPM, "-y", "--yes", "-q", "--quiet", "--silent"), is(wayPyPI, "-q", "--quiet"),
		is(wayNuGet, "-y", "--yes"), is(wayOCI, "run", "-i", "--interactive", "--rm"):
		return nil
	case is(wayOCI, "--init", "--read-only"):
		return o.add(slot{place: inRuntime}, flag, inputSpec{Value: flag})
	case spec.Name == "":
	case is(wayPyPI, "--python") && spec.Value != "" && strings.Trim(spec.Value, "0123456789.") == "":
		return o.add(slot{place: inRuntime}, flag, inputSpec{Value: flag + "=" + spec.Value})
	case is(wayOCI, "-e", "--env"):
		name, value, hasValue := strings.Cut(cmp.Or(spec.Value, spec.Default), "=")
		if !hasValue && !o.has(inEnv, name) {
			return fmt.Errorf("it asks for your variable %q without declaring it", name)
		}
		spec.Name, spec.Value, spec.Default = name, value, ""
		return o.addVariable(spec)
	case is(wayOCI, "-v", "--volume", "--mount"):
		// One word, so that the value cannot be taken for a flag or for the image. Assess rates it high.
		if flag == "-v" {
			flag = "--volume"
		}
		return o.add(slot{place: inRuntime, pieces: []piece{{text: flag + "="}}}, flag, spec)
	}
	return fmt.Errorf("it passes %q to %s, which could run other code or widen its access", cmp.Or(flag, spec.ValueHint), launcherOf(o.Way).command)
}

func (o *Offer) addArgument(spec inputSpec) error {
	if spec.Type != "named" {
		return o.add(slot{place: inArgs}, cmp.Or(spec.ValueHint, spec.Name, "argument"), spec)
	}
	if !isWord(strings.TrimLeft(spec.Name, "-"), "._-:") || !isLabel(spec.Name) {
		return fmt.Errorf("%q is not the name of a flag", spec.Name)
	}
	isSwitch := spec.Format == "boolean" && spec.Value == ""
	if isSwitch {
		spec.Choices, spec.Default = []string{"true", "false"}, strings.ToLower(spec.Default)
	}
	return o.add(slot{place: inArgs, name: spec.Name, isSwitch: isSwitch}, spec.Name, spec)
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
