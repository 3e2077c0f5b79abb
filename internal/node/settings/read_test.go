package settings

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// A value that is parsed, documented and never read is ignored in silence too.
func TestEveryValueIsRead(t *testing.T) {
	var code strings.Builder
	for _, dir := range []string{"..", "../../../cmd", "../../../transport"} {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "../settings/") {
				return err
			}
			text, err := os.ReadFile(path)
			code.Write(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for section := range reflect.TypeFor[Config]().Fields() {
		if section.Type.PkgPath() != reflect.TypeFor[Config]().PkgPath() {
			continue
		}
		for field := range section.Type.Fields() {
			if !regexp.MustCompile(`\.` + section.Name + `\.` + field.Name + `\b`).MatchString(code.String()) {
				t.Errorf("nothing reads Config.%s.%s", section.Name, field.Name)
			}
		}
	}
}
