package registry

import (
	"slices"
	"strings"
	"testing"
)

func TestParseTemplate(t *testing.T) {
	for value, want := range map[string]Template{
		"pa$word $1 a$":            {{Literal, "pa$word $1 a$", ""}},
		"${env:A:-b:c}":            {{EnvRef, "A", ":-b:c"}},
		"$${env:X} $${":            {{Literal, "${env:X} ${", ""}},
		"Bearer ${secret:a.b-c}":   {{Literal, "Bearer ", ""}, {SecretRef, "a.b-c", ""}},
		"${workspace}/${env:USER}": {{WorkspaceRef, "", ""}, {Literal, "/", ""}, {EnvRef, "USER", ""}},
	} {
		if got, err := ParseTemplate(value); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", value, got, err)
		}
	}
	for _, value := range []string{"${", "${env:X", "${X}", "${env:}", "${secret:../x}", "${env:A:b}"} {
		if _, err := ParseTemplate(value); err == nil {
			t.Errorf("%q was accepted", value)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("a$${b}${env:C}$$${")
	f.Fuzz(func(t *testing.T, text string) {
		if parts, err := ParseTemplate(Escape(text)); err != nil || text != "" && !slices.Equal(parts, Template{{Literal, text, ""}}) {
			t.Fatalf("escaped text reads as %v, %v", parts, err)
		}
		if parts, err := ParseTemplate(text); err == nil && parts.String() != text {
			t.Fatalf("written back as %q", parts)
		}
		if err := CheckName(SafeName(text)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestEscapesAreNotCopiedOneByOne(t *testing.T) {
	value := strings.Repeat("$${", 10_000)
	if allocations := testing.AllocsPerRun(1, func() { _, _ = ParseTemplate(value) }); allocations > 10 {
		t.Errorf("%v allocations", allocations)
	}
}
