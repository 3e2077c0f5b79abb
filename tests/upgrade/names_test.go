//go:build upgrade

package upgrade

import (
	"archive/zip"
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/tests/harness"
)

const module = "github.com/controllerd/controllerd/"

// names is a set of things that users may rely on.
type names map[string]bool

func mustKeep(t *testing.T, released, current names) {
	t.Helper()
	if len(released) == 0 {
		t.Fatal("no name was found in the release")
	}
	for _, name := range slices.Sorted(maps.Keys(released)) {
		if !current[name] {
			t.Errorf("%s was released, and is gone", name)
		}
	}
	t.Logf("%d names were released", len(released))
}

func TestReleasedExportsRemain(t *testing.T) {
	t.Parallel()
	released, current := sources(t)
	mustKeep(t, released.exports(), current.exports())
}

// TestReleasedJSONFieldsRemain covers the replies that are hard to bring about. Their
// types are internal and may be renamed, so a struct is known by its fields.
func TestReleasedJSONFieldsRemain(t *testing.T) {
	t.Parallel()
	released, current := sources(t)
	want, have, candidates := names{}, names{}, current.jsonStructs()
	for _, fields := range released.jsonStructs() {
		name := "an object with the fields " + strings.Join(fields, ", ")
		want[name] = true
		have[name] = slices.ContainsFunc(candidates, func(candidate []string) bool {
			return !slices.ContainsFunc(fields, func(field string) bool { return !slices.Contains(candidate, field) })
		})
	}
	mustKeep(t, want, have)
}

// TestReleasedSettingsAndMetricsRemain reads the reference tables, which other tests hold to the code.
func TestReleasedSettingsAndMetricsRemain(t *testing.T) {
	t.Parallel()
	released, current := sources(t)
	for _, page := range []string{"docs/configuration.md", "docs/metrics.md"} {
		mustKeep(t, released.reference(page), current.reference(page))
	}
}

// source is the module at some commit.
type source struct {
	t        *testing.T
	files    fs.FS
	fileSet  *token.FileSet
	syntax   map[string][]*ast.File // by directory, without tests
	packages map[string]*types.Package
}

func sources(t *testing.T) (released, current *source) {
	archive, err := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "--format=zip", harness.ReleasedCommit).Output()
	harness.Check(t, err)
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	harness.Check(t, err)
	return parse(t, files), parse(t, os.DirFS("../.."))
}

func parse(t *testing.T, files fs.FS) *source {
	s := &source{t: t, files: files, fileSet: token.NewFileSet(), syntax: map[string][]*ast.File{}, packages: map[string]*types.Package{}}
	harness.Check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "tests" || name != "." && strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(s.fileSet, name, s.read(name), parser.SkipObjectResolution)
		s.syntax[path.Dir(name)] = append(s.syntax[path.Dir(name)], file)
		return err
	}))
	return s
}

func (s *source) read(name string) string {
	text, err := fs.ReadFile(s.files, name)
	harness.Check(s.t, err)
	return string(text)
}

// Import implements types.Importer for the module's own packages. They are enough
// to follow aliases and embedded types, so the errors about others are ignored.
func (s *source) Import(importPath string) (*types.Package, error) {
	dir, ours := strings.CutPrefix(importPath, module)
	if !ours {
		return nil, errors.ErrUnsupported
	}
	if s.packages[dir] == nil {
		config := types.Config{Importer: s, IgnoreFuncBodies: true, Error: func(error) {}}
		s.packages[dir], _ = config.Check(importPath, s.fileSet, s.syntax[dir], nil)
	}
	return s.packages[dir], nil
}

// exports returns what another module can name.
func (s *source) exports() names {
	exported := names{}
	for dir := range s.syntax {
		pkg, err := s.Import(module + dir)
		harness.Check(s.t, err)
		if pkg.Name() == "main" || slices.Contains(strings.Split(dir, "/"), "internal") {
			continue
		}
		for _, name := range pkg.Scope().Names() {
			if !token.IsExported(name) {
				continue
			}
			exported[dir+"."+name] = true
			if declared, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok {
				for _, member := range slices.Concat(methods(declared.Type()), fields(declared.Type())) {
					if token.IsExported(member) {
						exported[dir+"."+name+"."+member] = true
					}
				}
			}
		}
	}
	return exported
}

func methods(t types.Type) (all []string) {
	if !types.IsInterface(t) {
		t = types.NewPointer(t)
	}
	for method := range types.NewMethodSet(t).Methods() {
		all = append(all, method.Obj().Name())
	}
	return all
}

func fields(t types.Type) (all []string) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if structure, ok := t.Underlying().(*types.Struct); ok {
		for field := range structure.Fields() {
			all = append(all, field.Name())
			if field.Embedded() {
				all = append(all, fields(field.Type())...)
			}
		}
	}
	return all
}

// jsonStructs returns the JSON names in each struct that has any.
func (s *source) jsonStructs() (structs [][]string) {
	for _, file := range slices.Concat(slices.Collect(maps.Values(s.syntax))...) {
		for node := range ast.Preorder(file) {
			if structure, ok := node.(*ast.StructType); ok && len(jsonNames(structure)) > 0 {
				structs = append(structs, jsonNames(structure))
			}
		}
	}
	return structs
}

func jsonNames(structure *ast.StructType) (all []string) {
	for _, field := range structure.Fields.List {
		if field.Tag == nil {
			continue
		}
		name, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
		if name != "" && name != "-" {
			all = append(all, name)
		}
	}
	return all
}

var headingOrRow = regexp.MustCompile("(?m)^(###|\\|) `([^`{]+)")

// reference returns the names in a page's reference. A heading in backquotes is a prefix of those under it.
func (s *source) reference(page string) names {
	_, tables, _ := strings.Cut(s.read(page), "\n## Reference\n")
	listed, prefix := names{}, ""
	for _, match := range headingOrRow.FindAllStringSubmatch(tables, -1) {
		if match[1] == "###" {
			prefix = match[2]
		} else {
			listed[prefix+match[2]] = true
		}
	}
	return listed
}
