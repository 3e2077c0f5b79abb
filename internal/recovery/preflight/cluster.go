package preflight

import (
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/internal/security/auth"
)

// checkCluster looks for what imports cleanly, and matters afterwards.
func (c *checker) checkCluster() {
	if c.state == nil {
		return
	}
	for _, b := range c.state.Brokers() {
		c.checkBroker(b)
	}
	for _, t := range c.state.Topics() {
		c.checkTopic(t)
	}
	c.checkListeners()
	c.checkStores()
	c.checkPolicy()
	c.Warnings = append(c.Warnings, migrate.ConfigWarnings(c.state, c.cfg.Schema)...)
}

func (c *checker) checkBroker(b *metadata.Broker) {
	if id := int32(b.ID); id == c.cfg.Node.ID || slices.Contains(c.voterIDs(), id) {
		c.Blockers.Add(sharedID, "broker %d", id)
	}
	if b.Fenced {
		c.Warnings.Add(fencedBroker, "broker %d", b.ID)
	}
	if newest := features.Range(b.Features, kraft.MetadataVersion).MaxVersion; newest > int16(kraft.MaxLevel) {
		c.Warnings.Add(newerBroker, "broker %d reads metadata.version %d, and controllerd %d", b.ID, newest, kraft.MaxLevel)
	}
}

func (c *checker) checkTopic(t *metadata.Topic) {
	var offline, moving int
	for _, p := range t.Partitions() {
		if p.Leader == metadata.NoLeader {
			offline++
		}
		if p.Reassigning() {
			moving++
		}
	}
	if offline > 0 {
		c.Warnings.Add(offlinePartitions, "topic %q: %d of %d", t.Name, offline, t.Size())
	}
	if moving > 0 {
		c.Warnings.Add(reassignments, "topic %q: %d of %d", t.Name, moving, t.Size())
	}
}

// checkListeners compares with what the other voters have registered (KIP-919).
func (c *checker) checkListeners() {
	for _, v := range c.voters {
		registration := c.state.Controller(v.id)
		if registration == nil || v.id == c.cfg.Node.ID {
			continue
		}
		for _, l := range c.cfg.Listeners {
			if !slices.ContainsFunc(registration.Endpoints, func(e kraft.Endpoint) bool { return e.Name == l.Name }) {
				c.Warnings.Add(unevenListeners, "controller %d has no listener %s", v.id, l.Name)
			}
		}
	}
}

// checkStores looks for key and trust stores that a dynamic config has replaced (KIP-226).
func (c *checker) checkStores() {
	for _, entry := range c.state.Config(metadata.NodeResource(c.cfg.Node.ID)) {
		if _, isStore := auth.StoreListener(entry.Key); isStore {
			c.Warnings.Add(dynamicStores, "%s", entry.Key)
		}
	}
}

// checkPolicy tries the topic.policy.* settings, which KRaft ignores, on the topics that exist.
func (c *checker) checkPolicy() {
	config, err := policy.NewConfig(c.cfg.Properties)
	if err != nil {
		return // a blocker already
	}
	inForce := policy.Rules{Config: config, Schema: c.cfg.Schema}.At(c.state)
	for name, id := range c.state.TopicNames("") {
		for _, v := range inForce.Violations(c.state.Topic(id)) {
			c.Warnings.Add(policyViolation, "topic %q breaks %s (%s)", name, v.Rule, v.Found)
		}
	}
}

// noteDifferences names what changes although the settings do not.
func (c *checker) noteDifferences() {
	unset := func(key string) bool {
		_, set := c.cfg.Properties[key]
		return !set
	}
	if unset("isr.change.report.interval.ms") {
		c.Warnings.Add(newDefaults, "brokers hear of ISR changes up to %v late; isr.change.report.interval.ms=0 tells them at once",
			c.cfg.Rules.ISRReportInterval)
	}
	if unset("delete.topic.wait.for.reassignment") {
		c.Warnings.Add(newDefaults, "a deletion waits for its topic's reassignments; delete.topic.wait.for.reassignment=false does not")
	}
	if unset("broker.crash.detection.enable") {
		c.Warnings.Add(newDefaults,
			"the leader connects to brokers, and fences a dead one at once; broker.crash.detection.enable=false does not")
	}
	if unset("raft.heartbeat.timeout.ms") && len(c.voters) > 1 {
		c.Warnings.Add(newDefaults, "a leader that is silent for %v is replaced; raft.heartbeat.timeout.ms=2000 is as patient as KRaft",
			c.cfg.Quorum.HeartbeatTimeout)
	}
	if unset("http.listener") {
		c.Warnings.Add(newDefaults, "there is no JMX, and metrics are served on %s only; http.listener opens them to other hosts",
			c.cfg.HTTP.Listener)
	}
	for _, v := range c.voters {
		if v.id == c.cfg.Node.ID {
			continue
		}
		c.Unchecked.Add(otherControllers, "controller %d", v.id)
		if unset("http.listener") && v.address.Host == c.cfg.Listeners[0].Advertised.Host {
			c.Warnings.Add(sharedHTTPPort, "controller %d on %s", v.id, v.address.Host)
		}
	}
}
