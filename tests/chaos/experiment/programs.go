package experiment

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/controllerd/controllerd/tests/chaos/host"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

// chaosCommand is the package whose main can run as a node, in every release.
const chaosCommand = "./tests/chaos"

// programs are what a node can run.
type programs struct {
	current, released string
	tuning            subject.Tuning
}

func buildPrograms(o Options, needs trait, tuning subject.Tuning) (p programs, err error) {
	p.tuning = tuning
	if o.Released > 0 {
		if p.released, err = harness.BuildReleased(chaosCommand); err != nil {
			return p, err
		}
	}
	if needs&ownClocks == 0 {
		p.current, err = os.Executable()
		return p, err
	}
	overlay, err := host.ClockOverlay(o.Dir)
	if err != nil {
		return p, err
	}
	p.current = filepath.Join(o.Dir, "subject")
	return p, harness.Build(chaosCommand, p.current, "-overlay", overlay, "-ldflags", "-w")
}

// install takes effect at the node's next start.
func (p programs) install(n *node, released bool) {
	n.released = released
	if released { // its one choice is between the shipped assembly, and a small one that takes orders
		n.Binary, n.ServeArgs = p.released, []string{n.probe, n.ordersPath, strconv.FormatBool(true)}
	} else {
		n.Binary, n.ServeArgs = p.current, subject.Args(n.probe, n.ordersPath, p.tuning)
	}
}
