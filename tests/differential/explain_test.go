//go:build kafka

package differential

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// fields are those of a partition's fact.
type fields map[string]string

var field = regexp.MustCompile(`(\w+)=(\[.*?\]|\S+)`)

// partitionIn returns the fields of the fact that starts with a prefix, if any.
func partitionIn(all facts, prefix string) fields {
	f := fields{}
	if i := slices.IndexFunc(all, func(fact string) bool { return strings.HasPrefix(fact, prefix) }); i >= 0 {
		for _, match := range field.FindAllStringSubmatch(all[i], -1) {
			f[match[1]] = match[2]
		}
		f["leader-epoch"], f["epoch"], _ = strings.Cut(f["epochs"], "/")
		delete(f, "epochs")
	}
	return f
}

func (f fields) sameBut(other fields, names ...string) bool {
	f, other = maps.Clone(f), maps.Clone(other)
	for _, name := range names {
		delete(f, name)
		delete(other, name)
	}
	return maps.Equal(f, other)
}

func (f fields) moving() bool { return f["adding"] != "[]" || f["removing"] != "[]" }

func (f fields) replicas() []string { return strings.Fields(strings.Trim(f["replicas"], "[]")) }

func (f fields) inSync() bool { return len(strings.Fields(f["isr"])) == len(f.replicas()) }

// divergence is a partition that a random line left different on the two sides.
type divergence struct {
	line                 line
	elr, old             bool
	first                fields // the topic's first partition, before
	before, theirs, ours fields
}

// cause names the intended difference that accounts for d, if any.
func (d divergence) cause() string {
	byBroker := d.line.verb == "beat" || d.line.verb == "register" || d.line.verb == "unregister"
	switch eligibility := d.ours.sameBut(d.theirs, "elr", "epoch"); {
	case d.line.verb == "assign" && d.ours.sameBut(d.theirs, "epoch"):
		return "one-record"
	case d.line.verb == "assign" && d.theirs["leader"] == "-1" && d.ours["leader"] == d.line.first().words[2]:
		return "returning-replica"
	case d.line.verb == "unregister" && strings.Contains(d.theirs["elr"], d.line.first().words[0]):
		return "unregistered-elr"
	case d.elr && eligibility && (len(d.first.replicas()) != len(d.ours.replicas()) || len(d.first.replicas()) != len(d.before.replicas())):
		return "own-min-isr"
	case d.line.verb == "beat" && d.before["leader"] == "-1" && d.ours.sameBut(d.before) &&
		!slices.Contains(d.before.replicas(), d.line.first().words[0]):
		return "unrelated-elections"
	case byBroker && d.theirs.moving() && !d.ours.moving():
		return "early-completion"
	case d.old && d.theirs.moving() && !d.ours.moving() && !d.theirs.inSync():
		return "completion"
	case d.old && d.line.verb == "register" && d.before["leader"] == "-1" && d.theirs.sameBut(d.before) && d.ours["recovery"] == "1":
		return "restart-elections"
	}
	return ""
}

// explain reports whether all differences are intended ones, between partitions.
func (p *pair) explain(l line, before, differences facts) bool {
	explained := false
	for _, fact := range differences {
		if strings.HasPrefix(fact[2:], "wrote PartitionChange v") {
			continue
		}
		words := strings.Fields(fact)
		if words[1] != "partition" {
			return false
		}
		topic := "partition " + words[2] + " "
		name := topic + words[3] + " "
		d := divergence{
			line: l, old: p.theirs.old, elr: before.mention("feature " + elrFeature), first: partitionIn(before, topic+"0 "),
			before: partitionIn(before, name), theirs: partitionIn(differences, "- "+name), ours: partitionIn(differences, "+ "+name),
		}
		if len(d.theirs) == 0 || len(d.ours) == 0 || d.cause() == "" {
			return false
		}
		p.fired[d.cause()], explained = true, true
	}
	return explained
}
