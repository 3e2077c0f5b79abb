package stockkafka

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/magiconair/properties"
)

func TestPropertiesReadBack(t *testing.T) {
	want := Properties{"log.dirs": `/tmp/é 語\x`, "key": "two\nlines=1"}
	path := filepath.Join(t.TempDir(), "file")
	if err := want.WriteFile(path); err != nil {
		t.Fatal(err)
	}
	got, err := properties.LoadFile(path, properties.ISO_8859_1)
	if err != nil || !maps.Equal(got.Map(), want) {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestOpenNamesWhatIsMissing(t *testing.T) {
	if _, err := Open(t.TempDir()); err == nil || !strings.Contains(err.Error(), "libs") {
		t.Fatalf("got %v", err)
	}
}
