package settings

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/configuration.md")

func TestReference(t *testing.T) {
	const path, marker = "../../../docs/configuration.md", "-run TestReference -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, found := strings.Cut(string(page), marker)
	if !found {
		t.Fatalf("%s lacks its marker", path)
	}
	want := referencePage(new(draft).table())
	if !*update {
		same(t, got, want)
	} else if err := os.WriteFile(path, []byte(prose+marker+want), 0o600); err != nil {
		t.Fatal(err)
	}
}

func referencePage(table table) string {
	var lines []string
	for _, section := range table {
		header := "| Key | Meaning |\n|---|---|"
		if section.settings[0].value.set != nil {
			header = "| Key | Default | Takes | Meaning |\n|---|---|---|---|"
		}
		lines = append(lines, "", "### "+section.title, "", header)
		for _, s := range section.settings {
			lines = append(lines, referenceRow(s))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func referenceRow(s setting) string {
	doc := cmp.Or(s.doc, "Warns that it "+s.notice+".")
	if s.alias != "" {
		doc += " Also read as `" + s.alias + "`."
	}
	if s.value.set == nil {
		return fmt.Sprintf("| `%s` | %s |", s.name, doc)
	}
	fallback := ""
	if s.required {
		fallback = "required"
	} else if s.fallback != "" {
		fallback = "`" + s.fallback + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |", s.name, fallback, s.value.want, doc)
}
