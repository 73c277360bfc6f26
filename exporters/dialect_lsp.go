package exporters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolctl/internal/splice"
	"toolctl/registry"
)

// LSPDialect describes how an agent spells a language server. Its fields read like MCPDialect's.
type LSPDialect struct {
	Command, Env string
	Argv         bool
	Files        FileMatch
	// Options and Settings are the same key where the agent sends one table as both.
	Options, Settings, RootMarkers string
	StartupTimeout, CallTimeout    Timeout
	Off                            splice.Member
	Expands                        Expansion
	// Extra are members that every entry has.
	Extra, Defaults splice.Object
	// Own lists the agent's further settings, which stay in its file.
	Own []string
}

// FileMatch is how an agent says which files a server is for.
type FileMatch struct {
	Key string
	// write takes the profile's FileTypes, and returns nil if the agent can match none of them.
	write func(types map[string]string) any
	read  func(value any) (languages, extensions []string)
}

func extensionMap(key string) FileMatch {
	return FileMatch{key, func(types map[string]string) any { return types }, func(value any) (languages, extensions []string) {
		types, _ := value.(map[string]any)
		for _, extension := range slices.Sorted(maps.Keys(types)) {
			languages, extensions = append(languages, texts(types[extension])...), append(extensions, extension)
		}
		return languages, extensions
	}}
}

func extensionList(key, dot string) FileMatch {
	return FileMatch{key, func(types map[string]string) any {
		var list []string
		for _, extension := range slices.Sorted(maps.Keys(types)) {
			list = append(list, dot+extension[1:])
		}
		return list
	}, func(value any) (languages, extensions []string) {
		for _, word := range texts(value) {
			extension := "." + strings.TrimPrefix(word, ".")
			if usual := registry.ExtensionsOf(word); usual != nil && registry.LanguageOf(extension) == "" {
				languages, extensions = append(languages, word), append(extensions, usual...) // Crush also takes languages' names
				continue
			}
			languages, extensions = append(languages, registry.LanguageOf(extension)), append(extensions, extension)
		}
		return languages, extensions
	}}
}

// languageList is for an editor that detects languages itself. names holds those that it calls otherwise, or lacks.
func languageList(key string, names map[string]string) FileMatch {
	return FileMatch{key, func(types map[string]string) any {
		var list []string
		for _, id := range types {
			name, differs := names[id]
			if !differs && registry.ExtensionsOf(id) != nil {
				name = id
			}
			if name != "" {
				list = append(list, name)
			}
		}
		if len(list) == 0 {
			return nil
		}
		return slices.Compact(slices.Sorted(slices.Values(list)))
	}, func(value any) (languages, _ []string) {
		for _, word := range texts(value) {
			for id, name := range names {
				if name == word {
					word = id
				}
			}
			languages = append(languages, word)
		}
		return languages, nil
	}}
}

// inexpressible is the reason why an agent cannot have an entry at all.
type inexpressible struct{ error }

// launch is the part that says what to start, which is spelled as for an MCP server.
func (d *LSPDialect) launch() *MCPDialect {
	return &MCPDialect{Command: d.Command, Env: d.Env, Argv: d.Argv, Off: d.Off, Expands: d.Expands, StartupTimeout: d.StartupTimeout, CallTimeout: d.CallTimeout}
}

// Render implements Dialect. What only a client can heed, the launcher cannot make up for: Why names it.
func (d *LSPDialect) Render(entry *registry.Entry, mode Mode, launcher Launcher) (*Rendered, error) {
	program := &registry.Entry{
		Name: entry.Name, Kind: registry.MCP, Origin: entry.Origin, Enabled: entry.Enabled,
		Command: entry.Command, Args: entry.Args, Env: entry.Env, PassEnv: entry.PassEnv,
	}
	if strings.Contains(entry.Command, " ") && !filepath.IsAbs(entry.Command) {
		mode = ModeLauncher
	}
	rendered, err := d.launch().Render(program, mode, launcher)
	if rendered == nil || err != nil {
		return nil, err
	}
	files := d.Files.write(entry.FileTypes())
	if files == nil || len(entry.FileTypes()) == 0 {
		return nil, inexpressible{errors.New("the agent knows none of its languages")}
	}
	fields := &rendered.Fields
	put(fields, d.Files.Key, files)
	var lost []string
	carry := func(name, key string, value any, isSet bool) {
		if key != "" {
			put(fields, key, value)
		} else if isSet {
			lost = append(lost, name)
		}
	}
	if d.Options == d.Settings {
		put(fields, d.Options, overlay(entry.Settings, entry.InitializationOptions))
	} else {
		carry("initialization_options", d.Options, entry.InitializationOptions, len(entry.InitializationOptions) > 0)
		carry("settings", d.Settings, entry.Settings, len(entry.Settings) > 0)
	}
	carry("root_markers", d.RootMarkers, entry.RootMarkers, len(entry.RootMarkers) > 0)
	carry("root_strategy", "", nil, entry.RootStrategy != "")
	carry("startup_timeout", "", nil, d.StartupTimeout.write("", time.Duration(entry.StartupTimeout), fields) != nil)
	carry("call_timeout", "", nil, d.CallTimeout.write("", time.Duration(entry.CallTimeout), fields) != nil)
	if len(lost) > 0 {
		rendered.Why = strings.TrimPrefix(fmt.Sprintf("%s; the agent has no %s", rendered.Why, strings.Join(lost, ", ")), "; ")
	}
	rendered.Fields, rendered.Defaults, rendered.Clears = append(rendered.Fields, d.Extra...), d.Defaults, nil
	return rendered, nil
}

// Flatten implements Dialect.
func (d *LSPDialect) Flatten(value map[string]any) map[string]any { return value }

// read implements Dialect.
func (d *LSPDialect) read(source *reader) (*Reading, error) {
	reading, err := d.launch().read(source)
	if err != nil {
		return nil, err
	}
	entry := reading.Entry
	entry.Kind = registry.LSP
	languages, extensions := d.Files.read(source.take(d.Files.Key))
	if len(languages)+len(extensions) == 0 {
		entry.Languages = usualLanguages(source.name, entry.Command)
	} else {
		reading.launch = append(reading.launch, d.Files.Key)
		languages = slices.DeleteFunc(languages, func(id string) bool { return id == "" })
		entry.Languages = slices.Compact(slices.Sorted(slices.Values(languages)))
		if !slices.Equal(slices.Sorted(maps.Keys(entry.FileTypes())), slices.Sorted(slices.Values(extensions))) {
			entry.Extensions = extensions
		}
	}
	entry.InitializationOptions, _ = source.take(d.Options).(map[string]any)
	entry.Settings, _ = source.take(d.Settings).(map[string]any)
	entry.RootMarkers = texts(source.take(d.RootMarkers))
	maps.Copy(reading.settings, map[string]string{
		"initialization_options": d.Options, "settings": cmp.Or(d.Settings, d.Options), "root_markers": d.RootMarkers,
	})
	return reading, nil
}

// usualLanguages serves an entry that names no files. Agents then go by its program, or by its name.
func usualLanguages(name, command string) []string {
	if languages := registry.LanguagesServedBy(command); languages != nil {
		return languages
	}
	if id := strings.ToLower(name); registry.ExtensionsOf(id) != nil {
		return []string{id}
	}
	return nil
}
