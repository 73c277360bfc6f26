package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"toolctl/internal/termtext"
	"toolctl/registry"
	"toolctl/secrets"
)

const (
	maxInputs      = 200
	maxValueLength = 4096
	maxKeyLength   = 56
)

// Input is a value that the user may give. Default, Placeholder and Choices are written as the user
// would write them, so that passing one back as a value forms no reference.
type Input struct {
	Key         string   `json:"key"`
	Description string   `json:"description,omitempty"`
	Default     string   `json:"default,omitempty"`
	Placeholder string   `json:"placeholder,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Required    bool     `json:"required"`
	Secret      bool     `json:"secret"`
}

// Offer is one way to run a record, and what it needs from the user.
type Offer struct {
	Record *Record `json:"record"`
	Way    string  `json:"way"`
	Inputs []Input `json:"inputs"`

	slots []slot
	// identifier is a package without its version, and pinned the word that names it to the launcher.
	identifier, pinned string
	transport          string
	// packageHost is the registry that the record expects its package in, if it names one.
	packageHost string
	warnings    []string
}

// place is where in an entry a slot goes.
type place int

const (
	inRuntime place = iota
	inArgs
	inEnv
	inHeaders
	inURL
)

// slot is one value of the entry. It is left out when one of its inputs has no value.
type slot struct {
	place place
	// name is the variable, the header, or the flag that goes before the value as a word of its own.
	name   string
	pieces []piece
	// isSwitch marks a flag that stands alone when its input is true.
	isSwitch bool
}

// piece is the record's literal text, or else the key of an input.
type piece struct{ text, key string }

// Offer prepares one of r.Ways, or with an empty way the first that can be run.
// Packages come before remote servers, because only they can be pinned.
func (r *Record) Offer(way string) (*Offer, error) {
	if r.Status == StatusDeleted {
		return nil, fmt.Errorf("%s was deleted from catalog %q (%s); choose another server", r.ID, r.Catalog, cmp.Or(r.StatusMessage, "often a sign of spam or malware"))
	}
	offers, err := r.offers(strings.ToLower(way))
	if err != nil {
		return nil, err
	}
	return offers[0], nil
}

// offers returns at least one offer, best first, or why there is none.
func (r *Record) offers(way string) ([]*Offer, error) {
	var offers []*Offer
	var reasons []string
	try := func(kind string, build func(*Offer) error) {
		if way != "" && way != kind {
			return
		}
		offer := &Offer{Record: r, Way: kind, Inputs: []Input{}}
		if err := build(offer); err != nil {
			reasons = append(reasons, clean(kind+": "+err.Error()))
		} else {
			offers = append(offers, offer)
		}
	}
	server := r.spec()
	packages := slices.Clone(server.Packages)
	slices.SortStableFunc(packages, func(a, b packageSpec) int {
		return slices.Index(packageWays(), a.RegistryType) - slices.Index(packageWays(), b.RegistryType)
	})
	for _, spec := range packages {
		try(spec.RegistryType, func(o *Offer) error { return o.usePackage(spec) })
	}
	for _, wantsSSE := range []bool{false, true} {
		for _, spec := range server.Remotes {
			if (spec.Type == registry.TransportSSE) == wantsSSE {
				try(wayRemote, func(o *Offer) error { return o.useRemote(spec) })
			}
		}
	}
	const maxReasons = 5
	switch {
	case len(offers) > 0:
		return offers, nil
	case len(reasons) > 0:
		return nil, fmt.Errorf("%s cannot be installed (%s); if you trust it, follow its own instructions with toolctl add", r.ID, strings.Join(reasons[:min(len(reasons), maxReasons)], "; "))
	case len(r.Ways) > 0:
		return nil, fmt.Errorf("%s is not offered as %q; choose %s", r.ID, way, strings.Join(r.Ways, " or "))
	}
	return nil, fmt.Errorf("%s names no package or address that can be run; follow its own instructions with toolctl add", r.ID)
}

func (o *Offer) useRemote(spec remoteSpec) error {
	switch spec.Type {
	case "streamable-http":
	case registry.TransportSSE:
		o.transport = registry.TransportSSE
	default:
		return fmt.Errorf("the transport %q is not known", spec.Type)
	}
	if !strings.HasPrefix(spec.URL, "{") && !strings.Contains(spec.URL, "://{") {
		scheme, rest, _ := strings.Cut(spec.URL, "://")
		host, _, _ := strings.Cut(rest, "/")
		if err := checkAddress(scheme + "://" + strings.NewReplacer("{", "", "}", "").Replace(host)); err != nil && !strings.Contains(host, ":{") {
			return err
		}
	}
	if err := o.add(slot{place: inURL}, "url", inputSpec{Value: spec.URL, Variables: spec.Variables, IsRequired: true}); err != nil {
		return err
	}
	for _, header := range spec.Headers {
		if !httpguts.ValidHeaderFieldName(header.Name) || !isLabel(header.Name) || strings.EqualFold(header.Name, "Host") {
			return fmt.Errorf("it sets the header %q", header.Name)
		}
		// Publishers often write "Bearer {token}" and declare no variable, which would be sent as it stands.
		if name, ok := soleWord(header.Value); ok && header.Variables == nil {
			variable, isDeclared := spec.Variables[name]
			if !isDeclared {
				variable = inputSpec{Description: header.Description}
			}
			header.Variables = map[string]inputSpec{name: variable}
		}
		if err := o.add(slot{place: inHeaders, name: header.Name}, header.Name, header); err != nil {
			return err
		}
	}
	return nil
}

// soleWord returns the word in the first pair of braces.
func soleWord(value string) (string, bool) {
	before, rest, _ := strings.Cut(value, "{")
	word, _, isClosed := strings.Cut(rest, "}")
	return word, isClosed && isWord(word, "_-") && !strings.HasSuffix(before, "$")
}

// add completes a slot with the spec's value, and declares the inputs in it.
func (o *Offer) add(s slot, label string, spec inputSpec) error {
	if err := o.checkText(s.place, spec.Value); err != nil {
		return err
	}
	if len(o.slots) >= maxInputs {
		return fmt.Errorf("it has more than %d settings", maxInputs)
	}
	if o.has(s.place, s.name) && (s.place == inEnv || s.place == inHeaders) {
		return nil
	}
	if spec.Value == "" {
		key, err := o.declare(s.place, label, spec)
		s.pieces = append(s.pieces, piece{key: key})
		o.slots = append(o.slots, s)
		return err
	}
	declared := map[string]piece{}
	for i, part := range strings.Split(spec.Value, "{") {
		name, after, isClosed := strings.Cut(part, "}")
		variable, isVariable := spec.Variables[name]
		if i == 0 || !isClosed || !isVariable {
			s.pieces = append(s.pieces, piece{text: strings.Repeat("{", min(i, 1)) + part})
			continue
		}
		if _, isDeclared := declared[name]; !isDeclared {
			if variable.Value != "" {
				variable.Default = variable.Value
			}
			variable.IsRequired = variable.IsRequired || spec.IsRequired
			variable.IsSecret = variable.IsSecret || spec.IsSecret || isCredential(label, variable)
			variable.Description = cmp.Or(variable.Description, spec.Description)
			key, err := o.declare(s.place, name, variable)
			if err != nil {
				return err
			}
			declared[name] = piece{key: key}
		}
		s.pieces = append(s.pieces, declared[name], piece{text: after})
	}
	o.slots = append(o.slots, s)
	return nil
}

func (o *Offer) has(where place, name string) bool {
	return slices.ContainsFunc(o.slots, func(s slot) bool { return s.place == where && strings.EqualFold(s.name, name) })
}

// declare adds an input under a key that is unique in any letter case and fit for a secret's name.
func (o *Offer) declare(where place, label string, spec inputSpec) (string, error) {
	if len(o.Inputs) >= maxInputs || len(spec.Choices) > maxInputs {
		return "", fmt.Errorf("it has more than %d inputs or choices", maxInputs)
	}
	base := strings.Trim(strings.Join(strings.FieldsFunc(label, func(r rune) bool { return !isAlphanumeric(r) && r != '_' }), "-"), "_")
	base = cmp.Or(base[:min(len(base), maxKeyLength)], "value")
	key := base
	for n := 2; slices.ContainsFunc(o.Inputs, func(in Input) bool { return strings.EqualFold(in.Key, key) }); n++ {
		key = fmt.Sprintf("%s-%d", base, n)
	}
	written := registry.Escape
	if o.Record.Catalog == Builtin {
		written = func(text string) string { return text }
	}
	input := Input{
		Key: key, Description: clean(spec.Description), Default: written(spec.Default), Placeholder: written(clean(spec.Placeholder)),
		Required: spec.IsRequired, Secret: spec.IsSecret || isCredential(label, spec),
	}
	err := o.checkText(where, spec.Default)
	for _, choice := range spec.Choices {
		err = cmp.Or(err, o.checkText(where, choice))
		input.Choices = append(input.Choices, written(choice))
	}
	o.Inputs = append(o.Inputs, input)
	return key, err
}

// isCredential catches the secrets that a publisher forgot to mark.
func isCredential(label string, spec inputSpec) bool {
	return len(spec.Choices) == 0 && (spec.Format == "" || spec.Format == "string") && secrets.IsCredentialName(label)
}

// checkText refuses a record's value that could not be shown truthfully, or that a shell might read.
func (o *Offer) checkText(where place, text string) error {
	switch {
	case len(text) > maxValueLength:
		return fmt.Errorf("a value is longer than %d bytes", maxValueLength)
	case strings.ContainsFunc(text, func(r rune) bool { return termtext.IsControl(r) || !unicode.IsPrint(r) }):
		return errors.New("a value holds control characters")
	case where == inArgs && (o.Way == wayNPM || o.Way == wayNuGet) && strings.ContainsAny(text, `&|<>^%"`):
		// On Windows these launchers are batch files, whose arguments pass through cmd.exe.
		return fmt.Errorf("the argument %q holds characters that a shell would obey", text)
	}
	return nil
}
