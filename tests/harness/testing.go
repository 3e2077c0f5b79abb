package harness

import (
	"context"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/child"
)

// logLines is how much of each process's output a failed test shows.
const logLines = 40

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually fails the test unless check returns nil within Patience.
func Eventually(t testing.TB, check func(context.Context) error) {
	t.Helper()
	Check(t, Until(t.Context(), check))
}

// PrepareQuorum lays out a quorum that ends with the test, and starts nothing.
func PrepareQuorum(t testing.TB, config QuorumConfig) *Quorum {
	t.Helper()
	q, err := NewQuorum(t.TempDir(), config)
	Check(t, err)
	t.Cleanup(func() {
		for _, n := range q.Nodes {
			finish(t, n.Program)
		}
	})
	return q
}

// StartQuorum returns a quorum that has a leader, and ends with the test.
func StartQuorum(t testing.TB, config QuorumConfig) *Quorum {
	t.Helper()
	q := PrepareQuorum(t, config)
	Check(t, q.Start(t.Context()))
	return q
}

// Released returns the path of the released controllerd; see ReleasedBinary.
func Released(t testing.TB) string {
	t.Helper()
	path, err := ReleasedBinary()
	Check(t, err)
	return path
}

// Leader returns the node that leads q, and waits until there is one.
func Leader(t testing.TB, q *Quorum) *Node {
	t.Helper()
	leader, err := q.Leader(t.Context())
	Check(t, err)
	return leader
}

// PrepareBrokers lays out stock brokers that end with the test, and starts nothing.
func PrepareBrokers(t testing.TB, q *Quorum, config BrokerConfig) Brokers {
	t.Helper()
	brokers, err := q.NewBrokers(config)
	Check(t, err)
	for _, b := range brokers {
		t.Cleanup(func() { finish(t, b.Program) })
	}
	return brokers
}

// StartBrokers returns stock brokers that serve, and end with the test.
func StartBrokers(t testing.TB, q *Quorum, config BrokerConfig) Brokers {
	t.Helper()
	brokers := PrepareBrokers(t, q, config)
	Check(t, brokers.Start(t.Context()))
	return brokers
}

// Tool runs one of Kafka's tools, such as "TopicCommand", and returns what it printed.
func Tool(t testing.TB, version, tool string, args ...string) string {
	t.Helper()
	kafka, err := Kafka(version)
	Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	output, err := kafka.Run(ctx, tool, args...)
	Check(t, err)
	return output
}

// StartProgram starts a program, and kills it when the test ends.
func StartProgram(t testing.TB, p *child.Program) {
	t.Helper()
	t.Cleanup(func() { finish(t, p) })
	Check(t, p.Start())
}

func finish(t testing.TB, p *child.Program) {
	p.Kill()
	if t.Failed() && p.PID() != 0 {
		t.Logf("the output of %s ends:\n%s", p.Name, p.LogTail(logLines))
	}
}
