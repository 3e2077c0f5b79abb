package settings

import (
	"fmt"
	"strings"
)

// Sources are the places that settings come from. Overrides win over the
// environment, and the environment over the file.
type Sources struct {
	File      string   // a properties file, or empty
	Environ   []string // as from os.Environ
	Overrides []string // each key=value

	Standalone         bool   // --standalone
	InitialControllers string // --initial-controllers

	root string // where tests keep the paths that images fix
}

// rank says which of two places that set a key wins.
type rank uint8

const (
	imageDefault rank = iota // what an image or a service unit supplies
	inFile
	bitnamiVariable
	kafkaVariable
	override
)

// gather merges the sources. It fails only if the file cannot be read.
func (r *report) gather(sources Sources) error {
	r.entries = entries{}
	if sources.File != "" {
		found, err := readProperties(sources.File, javaEncoding())
		if err != nil {
			return fmt.Errorf("read settings: %w", err)
		}
		r.entries = found
	}
	r.gatherVariables(variables(sources.Environ))
	for i, text := range sources.Overrides {
		key, value, ok := strings.Cut(text, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			r.refuse(fmt.Sprintf("--override number %d", i+1), "want key=value")
			continue
		}
		r.entries.put(key, entry{value: value, source: "--override", rank: override})
	}
	r.gatherSecrets(sources.root)
	r.gatherBitnamiDefaults(sources.root)
	r.noteConflicts()
	return nil
}

// noteConflicts warns where a variable displaces a value that its author is unlikely to know of.
func (r *report) noteConflicts() {
	for _, key := range r.entries.keys() {
		e := r.entries[key]
		loser := e.beneath
		if loser == nil || e.rank == override || loser.rank == imageDefault || loser.value == e.value {
			continue
		}
		if loser.rank != inFile || key == clusterIDKey || key == logDirKey {
			r.warn(key, "wins over the different value of "+loser.source)
		}
	}
}
