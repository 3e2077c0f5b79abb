package metadata

import (
	"strconv"
	"strings"
)

const minISRKey = "min.insync.replicas"

// UnderReplicated reports whether the ISR is smaller than the replication factor.
// Replicas that a reassignment adds do not count towards that (KIP-352).
func (p Partition) UnderReplicated() bool { return p.Count(InISR) < len(p.Replicas)-p.Count(Adding) }

// MinISR returns the ISR that the leader needs to take a write with acks=all, under a setting.
func (p Partition) MinISR(setting int) int { return max(1, min(setting, len(p.Replicas))) }

// UnderMinISR reports whether the ISR is smaller than that.
func (p Partition) UnderMinISR(setting int) bool { return p.Count(InISR) < p.MinISR(setting) }

// MinISR returns the config's min.insync.replicas, or else the one that it inherits.
func (c Config) MinISR(inherited int) int {
	text, ok := c.Get(minISRKey)
	if !ok {
		return inherited
	}
	setting, _ := strconv.Atoi(strings.TrimSpace(text))
	return max(1, setting) // if it is no number, 1 promises the least
}

// DefaultMinISR returns the min.insync.replicas of the topics that set none, as a node with a setting sees it.
func (s *State) DefaultMinISR(node int32, setting int) int {
	if own, ok := s.minISRs.Get(BrokerID(node)); ok {
		return own
	}
	if shared, ok := s.minISRs.Get(NoBroker); ok {
		return shared
	}
	return setting
}

// noteMinISR parses the minimum of a node or the cluster once, since most changes of a partition need it.
func (s *State) noteMinISR(r Resource, config Config) {
	node, _ := strconv.ParseInt(r.Name, 10, 32)
	if r == ClusterDefault {
		node = int64(NoBroker)
	} else if node < 0 || r != NodeResource(int32(node)) {
		return
	}
	if minimum := config.MinISR(0); minimum > 0 {
		s.minISRs.Set(s.editor, BrokerID(node), minimum)
	} else {
		s.minISRs.Delete(s.editor, BrokerID(node))
	}
}

// shortfalls count the partitions that have a replica outside the ISR, unless their topic is suspended.
type shortfalls struct {
	underReplicated int
	underOwnMinISR  int // of topics that set a minimum
	// byISR counts those of the other topics by the size of their ISR, since the
	// default depends on the node that asks. A default above 16 is taken for 16.
	byISR [16]int32
}

// UnderReplicated returns the number of partitions that are.
func (s *State) UnderReplicated() int { return s.shortfalls.underReplicated }

// UnderMinISR returns the number of partitions that are, under a default for the topics that set no minimum.
func (s *State) UnderMinISR(inherited int) int {
	total, byISR := s.shortfalls.underOwnMinISR, s.shortfalls.byISR[:]
	for _, partitions := range byISR[:min(max(1, inherited), len(byISR))] {
		total += int(partitions)
	}
	return total
}

// count adds a partition, or with sign -1 takes it away.
func (c *shortfalls) count(t *Topic, p Partition, sign int) {
	inSync := p.Count(InISR)
	if inSync == len(p.Replicas) || t.Suspended() {
		return
	}
	if p.UnderReplicated() {
		c.underReplicated += sign
	}
	switch own := t.Config.MinISR(0); {
	case own > inSync:
		c.underOwnMinISR += sign
	case own == 0 && inSync < len(c.byISR):
		c.byISR[inSync] += int32(sign)
	}
}

func (c *shortfalls) countTopic(t *Topic, sign int) {
	for _, p := range t.Partitions() {
		c.count(t, p, sign)
	}
}
