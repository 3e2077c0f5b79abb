//go:build kafka

package gaps

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/harness"
)

// schema is one of the files from which Kafka generates a record or a request.
type schema struct {
	Name, Type            string
	APIKey                int16
	Listeners             []string
	ValidVersions         versions
	LatestVersionUnstable bool
	Fields, CommonStructs []field
}

type field struct {
	Name, Type                                 string
	Versions, NullableVersions, TaggedVersions versions
	Tag                                        int
	Fields                                     []field
}

// versions is a range, written "3", "0-2", "1+" or "none". The zero value is empty.
type versions struct{ first, end int16 }

func (v versions) has(version int16) bool { return version >= v.first && version < v.end }

func (v *versions) UnmarshalText(text []byte) error {
	if string(text) == "none" {
		return nil
	}
	first, last, isRange := strings.Cut(strings.Replace(string(text), "+", "-"+strconv.Itoa(math.MaxInt16-1), 1), "-")
	if !isRange {
		last = first
	}
	_, err := fmt.Sscan(first+" "+last, &v.first, &v.end)
	v.end++
	return err
}

var comment = regexp.MustCompile(`(?m)^\s*//.*$`)

// readSchemas returns, by name, the schemas in a folder of one of the release's jars.
func readSchemas(t *testing.T, kafka *stockkafka.Distribution, jar, folder string) map[string]schema {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join(kafka.Libs(), jar+"-"+kafka.Version+".jar"))
	harness.Check(t, err)
	defer func() { _ = archive.Close() }()
	paths, err := fs.Glob(archive, folder+"/*.json")
	if len(paths) == 0 {
		t.Fatalf("%s has no schemas in %s: %v", jar, folder, err)
	}
	schemas := map[string]schema{}
	for _, path := range paths {
		text, err := fs.ReadFile(archive, path)
		harness.Check(t, err)
		var s schema
		if err := json.Unmarshal(comment.ReplaceAll(text, nil), &s); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		schemas[s.Name] = s
	}
	return schemas
}

// definitions are what testdata/Definitions.java prints. Levels that Kafka calls unstable are left out.
type definitions struct {
	Levels       []level
	Features     map[string]int16 // the highest level of each
	ControlTypes map[string]kraft.Type
	Resources    []resource
}

type level struct {
	Level           kraft.Level
	Name            string
	ChangesMetadata bool
	Records         map[string]int16 // the version that is written, where that depends on the level
	Defaults        map[string]int16 // of the other features
}

type resource struct {
	ID   configdef.Resource
	Name string
	Keys map[string]string // each with its line in the form of broker_keys.tsv
}

func readDefinitions(t *testing.T, kafka *stockkafka.Distribution) (d definitions) {
	t.Helper()
	// Java runs a source file in the place of a class.
	cmd, err := kafka.Command(t.Context(), "testdata/Definitions.java", strconv.Itoa(int(kraft.MinLevel)))
	harness.Check(t, err)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("testdata/Definitions.java does not fit Kafka %s: %v\n%s", kafka.Version, err, &stderr)
	}
	harness.Check(t, json.Unmarshal(output, &d))
	if len(d.Levels) == 0 || len(d.Features) == 0 || len(d.ControlTypes) == 0 || len(d.Resources) == 0 {
		t.Fatalf("some definitions were not found: %s", output)
	}
	return d
}
