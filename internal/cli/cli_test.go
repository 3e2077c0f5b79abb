package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
)

const awkward = "a\x1b[2J\tb\n\u009b\u202e\U000e0001é"

func TestTablesKeepTextAsText(t *testing.T) {
	got := Draw(func(p *Page) {
		p.Row("NAME", "IDS")
		p.Row(awkward, List([]int{1, 2}))
		p.Row("", 3)
	})
	want := `NAME                                  IDS
a\x1b[2J\tb\n\u009b\u202e\U000e0001é  1,2
-                                     3
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestJSONKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	if err := (&Printer{Out: &out, JSON: true}).Print(awkward, nil); err != nil {
		t.Fatal(err)
	}
	line := strings.TrimSuffix(out.String(), "\n")
	var back string
	if err := json.Unmarshal([]byte(line), &back); err != nil || back != awkward || Text(line) != line {
		t.Errorf("%q reads back as %q, %v", line, back, err)
	}
}

func TestExitCodes(t *testing.T) {
	for _, test := range []struct {
		line string
		err  error
		want int
	}{
		{"group run", nil, 0},
		{"group run", errors.New("no"), ExitFailed},
		{"group run", fmt.Errorf("ask: %w", context.DeadlineExceeded), ExitUnavailable},
		{"group run", WithExit(ExitUnavailable, kerr.ClusterAuthorizationFailed), ExitDenied},
		{"group run extra", nil, ExitUsage},
		{"group run --unknown", nil, ExitUsage},
		{"group unknown", nil, ExitUsage},
		{"unknown", nil, ExitUsage},
	} {
		root := &cobra.Command{Use: "root"}
		root.AddCommand(Group("group", "",
			Offline(&cobra.Command{Use: "run"}, func(context.Context, *Printer, []string) error { return test.err })))
		root.SetArgs(strings.Fields(test.line))
		root.SetErr(io.Discard)
		if got := Execute(t.Context(), root); got != test.want {
			t.Errorf("%q with error %v exits with %d, want %d", test.line, test.err, got, test.want)
		}
	}
}
