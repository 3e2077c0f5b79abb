//go:build kafka

package differential

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/harness"
)

var trace = flag.Bool("trace", false, "log what KRaft makes of each line")

const (
	superUser  = "admin"
	observerID = 99
	elrFeature = "eligible.leader.replicas.version"
)

// pair is KRaft and controllerd, kept in the same state.
type pair struct {
	theirs, ours *side

	sent     map[sending]bool
	fired    map[string]bool     // the intended differences that have shown
	reported facts               // have failed the test, and no reset removes them
	fetched  map[int32]time.Time // when each broker last did, under this leader
	requests int
	skipped  int   // parts that -run has left out
	brokers  int32 // ids given out by freshBrokers
}

type sending struct {
	key, version int16
	forwarded    bool
}

// prepareKRaft lays out one KRaft node, whose settings controllerd shares.
func prepareKRaft(t *testing.T, release string) *harness.Quorum {
	t.Helper()
	return harness.PrepareQuorum(t, harness.QuorumConfig{Size: 1, KRaft: release, Properties: sharedSettings.With(harness.Properties{
		"controller.quorum.append.linger.ms": "0", "controller.quorum.election.timeout.ms": "50",
	})})
}

var sharedSettings = harness.Properties{
	"authorizer.class.name":       "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":                 "User:ANONYMOUS;User:bearer;User:" + superUser,
	"delegation.token.secret.key": "differential",
	// Nothing happens unless a request causes it.
	"broker.session.timeout.ms":           "3600000",
	"broker.crash.detection.enable":       "false", // also because the scripts' listeners are made up
	"metadata.max.idle.interval.ms":       "0",
	"auto.leader.rebalance.enable":        "false",
	"unclean.leader.election.interval.ms": "3600000",
}

func prepareOurs(t *testing.T, theirs *harness.Quorum) *harness.Quorum {
	t.Helper()
	return harness.PrepareQuorum(t, harness.QuorumConfig{
		Size: 1, ClusterID: theirs.ClusterID, Properties: sharedSettings.With(harness.Properties{"isr.change.report.interval.ms": "0"}),
	})
}

// startEmptyPair starts both sides at the lowest metadata.version.
func startEmptyPair(t *testing.T) *pair {
	t.Helper()
	theirs := prepareKRaft(t, harness.LatestKafka)
	theirs.Nodes[0].KRaft.FormatArgs = []string{"--release-version", kraft.MinLevel.String()}
	ours := prepareOurs(t, theirs)
	ours.Nodes[0].Properties["initial.metadata.version"] = kraft.MinLevel.String()
	return startPair(t, theirs, ours)
}

func startPair(t *testing.T, theirs, ours *harness.Quorum) *pair {
	t.Helper()
	harness.Check(t, theirs.Launch(t.Context()))
	harness.Check(t, ours.Start(t.Context()))
	harness.Check(t, theirs.Start(t.Context()))

	p := &pair{theirs: attach(t, theirs, nil), ours: attach(t, ours, nil)}
	p.sent, p.fired, p.fetched = map[sending]bool{}, map[string]bool{}, map[int32]time.Time{}
	p.theirs.awaitRegistration(t)
	p.ours.awaitRegistration(t)
	return p
}

func attach(t *testing.T, q *harness.Quorum, dial client.DialFunc) *side {
	t.Helper()
	s := &side{view: newView(), node: q.Nodes[0], clusterID: q.ClusterID.String(), dial: dial}
	s.connect(t)
	t.Cleanup(func() { s.conn.Close() })
	return s
}

// outcome is what one side made of a line.
type outcome struct{ reply, records, metadata facts }

func (o outcome) all() facts { return slices.Concat(o.reply, o.records, o.metadata) }

// step sends a line to both sides, and returns KRaft's outcome and how
// controllerd's differs. The turn picks the version and the route.
func (p *pair) step(t *testing.T, l line, turn int) (theirs outcome, differences facts) {
	t.Helper()
	if l.verb == "failover" {
		p.failOver(t)
		return outcome{metadata: p.theirs.facts()}, p.disagreement()
	}
	v, known := verbs()[l.verb]
	if !known {
		t.Fatalf("%s: unknown verb", l.text)
	}
	if v.cached || l.first().has("as") {
		p.theirs.awaitCaches(t)
	}
	p.fetchAsBrokers(t)
	var outcomes []outcome
	for _, s := range []*side{p.theirs, p.ours} {
		req := v.build(s, l)
		d := p.deliver(l, v, req, turn)
		resp, instead := s.send(t, req, d)
		o := outcome{reply: facts{instead}, records: s.follow(t), metadata: s.facts()}
		if resp != nil {
			o.reply = s.replyFacts(p.level(resp))
		}
		outcomes = append(outcomes, o)
	}
	if outcomes[0].reply.mention("UNKNOWN_SERVER_ERROR") { // KRaft resigns over an exception that it does not expect
		p.theirs.awaitLeading(t)
	}
	p.requests++
	return outcomes[0], p.excuse(p.news(contrast(outcomes[0].all(), outcomes[1].all())))
}

// fetchAsBrokers keeps controllerd from taking the brokers for blind, and passing them over as leaders.
func (p *pair) fetchAsBrokers(t *testing.T) {
	t.Helper()
	for id := range p.ours.Brokers {
		if time.Since(p.fetched[id]) > time.Second {
			p.theirs.fetch(t, id)
			p.ours.fetch(t, id)
			p.fetched[id] = time.Now()
		}
	}
}

func (p *pair) deliver(l line, v verb, req kmsg.Request, turn int) (d delivery) {
	it, api := l.first(), p.theirs.served[req.Key()]
	lowest := max(api.MinVersion, req.GetVersion())
	if v.route == bare { // its sender picks a version that we serve, whereas a broker forwards any
		lowest = max(lowest, p.ours.served[req.Key()].MinVersion)
	}
	versions := int(api.MaxVersion-lowest) + 1
	d.version = number[int16](it.option("v", fmt.Sprint(int(api.MaxVersion)-turn%versions)))
	if !it.has("bare") && (v.route == forwarded || v.route == either && turn/versions%2 == 0) {
		d.as = superUser
	}
	d.as = it.option("as", d.as)
	p.sent[sending{req.Key(), d.version, d.as != ""}] = true
	return d
}

// realign removes the topics on which the sides no longer agree, and reports
// whether they then agree on everything.
func (p *pair) realign(t *testing.T) bool {
	t.Helper()
	for _, fact := range p.disagreement() {
		if words := strings.Fields(fact); words[1] == "topic" || words[1] == "partition" {
			p.theirs.remove(t, words[2])
			p.ours.remove(t, words[2])
		}
	}
	return len(p.disagreement()) == 0
}

// reset leaves both sides empty, and without ELR.
func (p *pair) reset(t *testing.T) {
	t.Helper()
	p.theirs.reset(t)
	p.ours.reset(t)
	if differences := p.disagreement(); len(differences) > 0 {
		t.Errorf("the sides differ when they should be empty:%s", differences)
		p.reported = append(p.reported, differences...)
	}
}

func (p *pair) disagreement() facts { return p.news(contrast(p.theirs.facts(), p.ours.facts())) }

func (p *pair) news(differences facts) facts {
	return slices.DeleteFunc(differences, func(fact string) bool { return slices.Contains(p.reported, fact) })
}

func (s *side) reset(t *testing.T) {
	t.Helper()
	for r := range s.Configs {
		if r.Name != barrierName && r.Name != "" && r.Type != kraft.ConfigTopic {
			s.do(t, "replace %d %s", r.Type, r.Name)
		}
	}
	for id := range s.Brokers { // before topics: see freshBrokers
		s.do(t, "unregister %d", id)
	}
	for name := range s.Topics {
		s.remove(t, name)
	}
	for name := range s.Features {
		if name != kraft.MetadataVersion && name != "kraft.version" {
			s.do(t, "feature %s=0 @type=safe", name)
		}
	}
	s.do(t, "replace broker ''")
	for key := range s.quotas {
		s.do(t, "quota %s %s", key.entity, key.key)
	}
	for key := range s.credentials {
		s.do(t, "scram %s %d", key.Name, key.Mechanism)
	}
	if len(s.acls) > 0 {
		s.do(t, "unacl any any ~ ~ ~ any any")
	}
	s.removeTokens(t)
}

// remove deletes a topic, even one that is being reassigned.
func (s *side) remove(t *testing.T, name string) {
	t.Helper()
	if s.Topics[name] == nil {
		return
	}
	for _, p := range s.Topics[name].Partitions {
		if moving(p) && s.node.KRaft == nil {
			s.do(t, "config topic %s unclean.leader.election.enable=true", name)
			s.do(t, "reassign %s %d ~", name, p.PartitionID)
		}
	}
	s.do(t, "delete %s", name)
}

func moving(p kraft.Partition) bool { return len(p.AddingReplicas)+len(p.RemovingReplicas) > 0 }

// freshBrokers returns ids that have not been used. KRaft 4.4.0 resigns when a
// broker is unregistered or restarts uncleanly, if it was cleared from the ELR
// of a topic that has since been deleted. So such a broker is never used again.
func (p *pair) freshBrokers() []int32 {
	p.brokers += 10
	first := 100 + p.brokers
	return []int32{first + 1, first + 2, first + 3, first + 4, first + 5}
}

// failOver gives both sides a new leadership, which ends the sessions of fenced
// brokers so that they can restart. KRaft resigns over a port of 0.
func (p *pair) failOver(t *testing.T) {
	t.Helper()
	epoch := p.theirs.lastEpoch
	p.theirs.do(t, "register %d @port=0", observerID)
	node := p.ours.node
	harness.Check(t, node.Stop(t.Context()))
	harness.Check(t, node.Start(t.Context()))
	harness.Check(t, node.AwaitReady(t.Context()))
	p.ours.connect(t)
	clear(p.fetched)
	harness.Eventually(t, func(context.Context) error {
		p.theirs.follow(t)
		if p.theirs.lastEpoch == epoch {
			return errors.New("KRaft has not resigned")
		}
		return nil
	})
	p.theirs.awaitLeading(t)
	p.ours.awaitLeading(t)
}
