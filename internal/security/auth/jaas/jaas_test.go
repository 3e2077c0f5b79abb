package jaas

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseFile(t *testing.T) {
	got, err := ParseFile("\ufeff// servers\r\nKafkaServer {\r\n" + `
		a.B Required /* several
		lines */ user_x-1=bare url="http://h;{}" quoted = "q\"\\\t\101" 'single'='';
		c.D optional;
	}; Empty {};`)
	want := map[string][]Module{"Empty": nil, "KafkaServer": {
		{"a.B", map[string]string{"user_x-1": "bare", "url": "http://h;{}", "quoted": "q\"\\\tA", "single": ""}},
		{"c.D", map[string]string{}},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestErrorsGiveTheLineAndNotTheText(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "line 1: expected a login module class",
		`a.B password="hunter2";`:            "line 1: expected required",
		"a.B required\npassword=\"hunter2\"": `line 2: expected ";"`,
		`a.B required password="hunter2;`:    "closing quote",
		`a.B required password=a hunter2;`:   `expected "="`,
		`a.B required; hunter2 required;`:    "nothing after",
	} {
		if _, err := ParseModule(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for _, text := range []string{"A { a.B required; }", "A { a.B required;", "A {}; A {};", "/* open", "}"} {
		if _, err := ParseFile(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
