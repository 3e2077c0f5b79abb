package settings

import (
	"strings"
	"testing"
)

var javaFiles = map[string]map[string]string{
	"a=1\r\nb : 2\rc 3\n  d\t=\t4 \ne":  {"a": "1", "b": "2", "c": "3", "d": "4 ", "e": ""},
	"a=1,\\\r\n   2,\\\r\n\t#3\r\nb=4":  {"a": "1,2,#3", "b": "4"},
	"a\\\n b \\\n = 1":                  {"ab": "1"},
	"a=1\\\n\nb=2\\":                    {"a": "1", "b": "2"},
	"a=c:\\\\\nb=2":                     {"a": `c:\`, "b": "2"},
	"# x \\\na=1\n! y\na=2 # z":         {"a": "2 # z"},
	`a\ b\:c==\t\u00e9\q\uD83D\uDE00\\`: {"a b:c": "=\téq😀\\"},
	"a=caf\xe9 \x85\x80":                {"a": "café \u0085\u0080"},
	"a=${a} ${b":                        {"a": "${a} ${b"},
	"":                                  {},
}

func readText(t *testing.T, content string) map[string]string {
	t.Helper()
	got, err := ReadProperties(writeFile(t, content))
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return got
}

func TestReadsAsJavaDoes(t *testing.T) {
	for content, want := range javaFiles {
		same(t, readText(t, content), want)
	}
}

func TestByteOrderMarks(t *testing.T) {
	for _, content := range []string{"\xef\xbb\xbfa=é", "\xff\xfea\x00=\x00\xe9\x00"} {
		same(t, readText(t, content), map[string]string{"a": "é"})
	}
}

func TestUnreadableFiles(t *testing.T) {
	for content, want := range map[string]string{
		"a=1\n\nlog.dirs=c:\\users":         "file:3: ",
		strings.Repeat("#", maxFileBytes+1): "larger than 4 MiB",
	} {
		if _, err := ReadProperties(writeFile(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
