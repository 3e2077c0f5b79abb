package child

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestProgram(t *testing.T) {
	p := &Program{Name: "sleeper", Args: []string{"sleep", "600"}, LogPath: filepath.Join(t.TempDir(), "log")}
	defer p.Kill()
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	if p.Start() == nil {
		t.Error("started twice")
	}
	if err := p.Freeze(); err != nil || !p.Frozen() || p.Exited() != nil {
		t.Errorf("freeze: %v, frozen %v, exited %v", err, p.Frozen(), p.Exited())
	}
	if err := p.Stop(t.Context()); err == nil || p.Running() {
		t.Errorf("dying of SIGTERM is no clean stop, yet got %v, running %v", err, p.Running())
	}

	p.Args, p.Env = []string{"sh", "-c", `echo "$WORDS"; exit 3`}, []string{"WORDS=last words"}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	_ = p.Wait(t.Context())
	if got := p.Exited().Error(); !strings.Contains(got, "exit status 3") || !strings.HasSuffix(got, "last words") {
		t.Errorf("got %q", got)
	}
}
