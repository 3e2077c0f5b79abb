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

	"github.com/twmb/franz-go/pkg/kmsg"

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
	served       map[int16]kmsg.ApiVersionsResponseApiKey // by KRaft

	sent     map[sending]bool
	fired    map[string]bool // the intended differences that have shown
	reported facts           // have failed the test, and no reset removes them
	requests int
	brokers  int32 // ids given out by freshBrokers
}

type sending struct {
	key, version int16
	forwarded    bool
}

func startPair(t *testing.T) *pair {
	t.Helper()
	shared := harness.Properties{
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
	theirs := harness.PrepareQuorum(t, harness.QuorumConfig{
		Size: 1, KRaft: harness.LatestKafka, Properties: shared.With(harness.Properties{
			"controller.quorum.append.linger.ms": "0", "controller.quorum.election.timeout.ms": "50",
		}),
	})
	theirs.Nodes[0].KRaft.FormatArgs = []string{"--release-version", kraft.MinLevel.String()}
	harness.Check(t, theirs.Launch(t.Context()))
	ours := harness.StartQuorum(t, harness.QuorumConfig{
		Size: 1, ClusterID: theirs.ClusterID,
		Properties: shared.With(harness.Properties{
			"initial.metadata.version": kraft.MinLevel.String(), "isr.change.report.interval.ms": "0",
		}),
	})
	harness.Check(t, theirs.Start(t.Context()))

	p := &pair{served: map[int16]kmsg.ApiVersionsResponseApiKey{}, sent: map[sending]bool{}, fired: map[string]bool{}}
	p.theirs, p.ours = attach(t, theirs), attach(t, ours)
	for _, api := range p.theirs.conn.Served().ApiKeys {
		p.served[api.ApiKey] = api
	}
	return p
}

func attach(t *testing.T, q *harness.Quorum) *side {
	t.Helper()
	s := &side{view: newView(), node: q.Nodes[0], clusterID: q.ClusterID.String()}
	s.connect(t)
	t.Cleanup(func() { s.conn.Close() })
	s.awaitRegistration(t)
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
	p.requests++
	return outcomes[0], p.excuse(p.news(contrast(outcomes[0].all(), outcomes[1].all())))
}

func (p *pair) deliver(l line, v verb, req kmsg.Request, turn int) (d delivery) {
	it, api := l.first(), p.served[req.Key()]
	lowest := max(api.MinVersion, req.GetVersion())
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
	harness.Eventually(t, func(context.Context) error {
		p.theirs.follow(t)
		if p.theirs.lastEpoch == epoch {
			return errors.New("KRaft has not resigned")
		}
		return nil
	})
	p.theirs.do(t, "unregister %d", observerID) // answered once a node leads
	p.ours.do(t, "unregister %d", observerID)
}
