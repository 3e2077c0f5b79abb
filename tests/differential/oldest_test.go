//go:build kafka

package differential

import (
	"context"
	"encoding/binary"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

const (
	// firstRelease is the first whose KRaft was fit for production (KIP-833).
	firstRelease = "3.3.2"
	// oldestRelease is the oldest that a cluster can move from.
	oldestRelease = "3.9.2"
)

func TestAgainstOldestKRaftOnAnOlderLog(t *testing.T) {
	p := startInheritingPair(t)
	t.Run("inherited", func(t *testing.T) {
		if differences := p.disagreement(); len(differences) > 0 || len(p.theirs.Topics) == 0 {
			t.Fatalf("of %d topics, KRaft's log (-) and the import (+) differ:%s", len(p.theirs.Topics), differences)
		}
		p.play(t, readScript("testdata/older/inherited.txt"), 0)
	})
	for _, path := range append(must(filepath.Glob("testdata/*.txt")), "testdata/older/changed.txt") {
		if name := scriptName(path); name != "eligible" { // KIP-966 came with 4.0
			p.part(t, name, func(t *testing.T) { p.playRounds(t, path) })
		}
	}
	p.part(t, "random", p.wander)
	if p.finish(t) {
		t.Run("differences", p.checkOldDifferences)
		t.Run("versions", p.checkForwardedVersions)
	}
}

// checkOldDifferences fails unless the migration page lists just those that the latest release does not show.
func (p *pair) checkOldDifferences(t *testing.T) {
	for _, name := range listedDifferences(compatibilityPage, "Differences from KRaft") {
		delete(p.fired, name)
	}
	listed := listedDifferences(migrationPage, "Differences from KRaft 3.9")
	if drift := contrast(listed, slices.Collect(maps.Keys(p.fired))); len(drift) > 0 {
		t.Errorf("differences that are only listed (-), or only seen (+):%s", drift)
	}
}

// checkForwardedVersions fails unless all that brokers forward was sent in every version that KRaft serves.
func (p *pair) checkForwardedVersions(t *testing.T) {
	for _, row := range tableRows(compatibilityPage, "APIs") {
		for key, api := range p.theirs.served {
			if kmsg.NameForKey(key) != row[0] || !strings.Contains(row[2], "forwarded") {
				continue
			}
			for version := api.MinVersion; version <= api.MaxVersion; version++ {
				if !p.sent[sending{key, version, true}] {
					t.Errorf("%s v%d was never forwarded", row[0], version)
				}
			}
		}
	}
}

// startInheritingPair has firstRelease begin a log and oldestRelease go on with it.
// controllerd then imports a copy.
func startInheritingPair(t *testing.T) *pair {
	t.Helper()
	theirs := prepareKRaft(t, firstRelease)
	node := theirs.Nodes[0]
	for _, release := range []string{firstRelease, oldestRelease} {
		node.KRaft.Kafka = must(harness.Kafka(release))
		harness.Check(t, theirs.Launch(t.Context()))
		s := attach(t, theirs, dialOlder)
		s.old = true
		s.write(t, readScript("testdata/older/"+release+".txt"))
		harness.Check(t, theirs.Stop(t.Context()))
	}
	ours := prepareOurs(t, theirs)
	ours.Nodes[0].ServeArgs = []string{"--import-kraft"}
	harness.Check(t, os.CopyFS(ours.Nodes[0].DataDir, os.DirFS(node.DataDir)))
	p := startPair(t, theirs, ours)
	p.theirs.old, p.ours.old = true, true
	return p
}

// dialOlder suits a release before 3.9. Our client opens with version 4 of ApiVersions,
// which such a release lacks, and whose bytes are also those of version 3.
func dialOlder(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return &olderConn{Conn: conn}, err
}

type olderConn struct {
	net.Conn
	opened bool
}

func (c *olderConn) Write(frame []byte) (int, error) {
	const versionAt = 6 // after the size and the key
	if !c.opened {
		c.opened, frame = true, slices.Clone(frame)
		binary.BigEndian.PutUint16(frame[versionAt:], 3)
	}
	return c.Conn.Write(frame)
}

// write plays a script on one side. Every line must change the metadata.
func (s *side) write(t *testing.T, script []string) {
	t.Helper()
	s.follow(t)
	for _, source := range script {
		for _, text := range expand(source) {
			before := s.facts()
			resp := s.do(t, "%s", text)
			if len(contrast(before, s.facts())) == 0 {
				t.Fatalf("%s: %s changed nothing:%s", s.node.Name, text, s.replyFacts(resp))
			}
		}
	}
}

// laterThings matches the lines on what came after oldestRelease: features, levels, cordons and
// group configs, and the lists of them in ApiVersions.
var laterThings = regexp.MustCompile(`\b(group|transaction|share|streams|replicas)\.version\b|metadata\.version=(\d+,)?3\d|cordoned|` +
	`^(config|replace|describe) (.* ; )?group |^versions`)

// understood reports whether KRaft knows what the line is about, and has a version of the request that can say it.
func (p *pair) understood(l line) bool {
	v, known := verbs()[l.verb]
	if !p.theirs.old || !known {
		return true
	}
	if l.first().has("new") || laterThings.MatchString(l.text) {
		return false
	}
	req := v.build(p.theirs, l)
	api, served := p.theirs.served[req.Key()]
	return served && max(req.GetVersion(), number[int16](l.first().option("v", "0"))) <= api.MaxVersion
}
