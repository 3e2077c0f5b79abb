package raftnode

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
)

// format is 2 once "finalize" is among the first words of the journal.
func (j *journal) format() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	if slices.Contains(j.words[:min(len(j.words), 4)], "finalize") {
		return 2
	}
	return 1
}

func readsFormat(format int) func(*Config) {
	return func(cfg *Config) { cfg.Profile = Profile{Release: fmt.Sprint("r", format), Format: format} }
}

// logBook keeps what nodes log.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBook) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBook) attach(cfg *Config) { cfg.Logger = hclog.New(&hclog.LoggerOptions{Output: b}) }

func (b *logBook) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

func (b *logBook) await(t testing.TB, text string) {
	t.Helper()
	eventually(t, func() error {
		if b.count(text) == 0 {
			return fmt.Errorf("nothing with %q was logged", text)
		}
		return nil
	})
}

func TestAHigherFormatKeepsOlderReleasesOutOfTheDirectory(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, readsFormat(2))
	c.commit("a")
	c.kill(1)
	c.start(1, readsFormat(1))
	c.holds("a")
	c.kill(1)

	c.start(1)
	c.commit("finalize")
	c.kill(1)
	_, err := c.open(1, readsFormat(1))
	wantText(t, err, "raft.db has format 2, and this release reads formats up to 1")
	_, err = Recover(c.dirOf(1), nil)
	must(t, err)
	_, err = c.open(1, readsFormat(1))
	wantText(t, err, "raft.db has format 2")
	c.start(1)
	c.holds("a", "finalize")
}

func TestTheLeaderNamesNodesThatCannotReadItsFormat(t *testing.T) {
	t.Parallel()
	var book logBook
	c := startCluster(t, 3, func(cfg *Config) {
		readsFormat(2)(cfg)
		book.attach(cfg)
	})
	away := c.others(c.leader().cfg.NodeID)[0]
	c.kill(away)
	c.commit("finalize")
	c.start(4, readsFormat(1)).says(t, "node 4 runs release r1, which reads formats up to 1, and the quorum has format 2")
	c.start(away, readsFormat(1))
	book.await(t, fmt.Sprintf(`a member cannot read the quorum's data: error="node %d runs release r1`, away))
}
