//go:build kafka

package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// walker makes lines that suit the metadata, mostly. It steers clear of the
// intended differences that it can foresee.
type walker struct {
	*rand.Rand
	*view
	brokers []int32
	lives   int
	clears  bool // whether it changes min.insync.replicas
	cleared bool // an ELR, after which no topic may be deleted: see freshBrokers
	// leaked: a partition with no ISR may have been deleted. KRaft 4.4.0 keeps it
	// in its index of directories, and gives up when one of those fails.
	leaked bool
}

func pick[T any](w *walker, choices ...T) T { return choices[w.IntN(len(choices))] }

func one(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func (w *walker) next() []string {
	broker, topic := pick(w, w.brokers...), pick(w, "a", "b", "c")
	switch n := w.IntN(100); {
	case n < 36:
		return w.brokerLine(broker)
	case w.Topics[topic] == nil:
		width := 1 + w.IntN(4)
		return one("create %s %s %s min.insync.replicas=%d", topic, w.replicas(width), w.replicas(width), 1+w.IntN(3))
	case n < 88:
		return w.partitionLine(topic, pick(w, w.Topics[topic].Partitions...))
	case n < 96:
		return w.topicLine(topic)
	default:
		return w.adminLine(broker)
	}
}

func commas(ids []int32) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}

func (w *walker) replicas(width int) string {
	var ids []int32
	for _, i := range w.Perm(len(w.brokers))[:width] {
		ids = append(ids, w.brokers[i])
	}
	return commas(ids)
}

func (w *walker) brokerLine(id int32) []string {
	b := w.Brokers[id]
	switch n := w.IntN(40); {
	case b == nil:
		return []string{w.register(id)}
	case b.Fenced && (b.InControlledShutdown || n < 3):
		return w.restart()
	case b.InControlledShutdown:
		return append(w.everyoneBeats(), fmt.Sprintf("beat %d @shutdown", id))
	case b.Fenced || n < 8:
		return change(id, "")
	case n < 11:
		return one("beat %d @shutdown", id)
	case n < 29:
		return one("beat %d @fence", id)
	case n < 33 && len(b.LogDirs) > 1 && !w.leaked:
		return change(id, fmt.Sprintf(" @failed=%c", pick(w, b.LogDirs...)[15]))
	case n < 37:
		return change(id, " @cordoned="+pick(w, "-", "-", "a", "a,b,c"))
	case n < 39:
		return one("producer-ids %d", id)
	}
	return one("unregister %d", id)
}

// change beats twice, because KRaft forgets the offset that came with a change.
func change(id int32, options string) []string {
	return append(one("beat %d%s", id, options), fmt.Sprint("beat ", id))
}

func (w *walker) everyoneBeats() (lines []string) {
	for _, id := range w.brokers {
		if w.Active(id) && w.IntN(8) > 0 {
			lines = append(lines, fmt.Sprint("beat ", id))
		}
	}
	return lines
}

// restart replaces the processes of the fenced brokers. It waits while one is
// shutting down, which a new KRaft leader would forget.
func (w *walker) restart() []string {
	lines := []string{"failover"}
	for _, id := range w.brokers {
		if b := w.Brokers[id]; b != nil && b.Fenced {
			lines = append(lines, w.register(id)+pick(w, "", " @clean"))
		} else if b != nil && b.InControlledShutdown {
			return nil
		}
	}
	return lines
}

func (w *walker) register(id int32) string {
	w.lives++
	return fmt.Sprintf("register %d @life=%d @dirs=%s", id, 1+w.lives, w.dirs(id))
}

func (w *walker) cordoned(id int32) bool {
	b := w.Brokers[id]
	return b != nil && !slices.ContainsFunc(b.LogDirs, func(dir uuid.UUID) bool { return !slices.Contains(b.CordonedLogDirs, dir) })
}

func (w *walker) offline(p kraft.Partition, id int32) bool {
	dir := p.Directories[slices.Index(p.Replicas, id)]
	return w.Brokers[id] != nil && dir != kraft.DirUnassigned && !slices.Contains(w.Brokers[id].LogDirs, dir)
}

func (w *walker) dirs(id int32) string {
	if slices.Index(w.brokers, id) < 3 {
		return "a,b,c"
	}
	return "a"
}

func (w *walker) partitionLine(topic string, p kraft.Partition) []string {
	name := fmt.Sprint(topic, " ", p.PartitionID)
	switch n := w.IntN(20); {
	case n < 10 && p.Leader >= 0:
		return w.isrLine(name, p)
	case n < 13 && !moving(p) && !slices.ContainsFunc(p.Replicas, w.cordoned):
		return one("reassign %s %s%s", name, w.replicas(1+w.IntN(4)), pick(w, "", "", "", " @same-factor"))
	case n < 12 && len(p.ELR) == 0:
		return one("reassign %s ~", name)
	case n < 16:
		return one("assign %s %d %s", name, pick(w, p.Replicas...), pick(w, "a", "a", "a", "a", "a", "a", "a", "b", "c", "lost"))
	case n < 19:
		return one("elect %s @type=%s", pick(w, name, name, ""), pick(w, "preferred", "unclean"))
	}
	return one("moves")
}

// isrLine adds a member to the ISR or takes one out.
func (w *walker) isrLine(name string, p kraft.Partition) []string {
	member, isr := pick(w, p.Replicas...), slices.Clone(p.ISR)
	if i := slices.Index(isr, member); w.offline(p, member) {
		return nil
	} else if i < 0 {
		isr = append(isr, member)
	} else if member != p.Leader && w.IntN(2) == 0 {
		isr = slices.Delete(isr, i, i+1)
	}
	flaw := ""
	if w.IntN(8) == 0 {
		flaw = pick(w, " @epoch=-1", " @leader-epoch=-1", " @recovery=1", " @stale",
			fmt.Sprint(" @reborn=", member), fmt.Sprint(" @from=", member))
	}
	return one("isr %s %s%s", name, commas(isr), flaw)
}

func (w *walker) topicLine(topic string) []string {
	partitions := w.Topics[topic].Partitions
	still := !slices.ContainsFunc(partitions, moving)
	switch n := w.IntN(8); {
	case n < 1 && still && !w.cleared:
		return one("delete %s", topic)
	case n < 2 && still:
		return one("grow %s %d %s", topic, len(partitions)+1, w.replicas(min(len(w.brokers), len(partitions[0].Replicas))))
	case n < 5 && w.clears:
		return one("config topic %s min.insync.replicas%s", topic, pick(w, "", "=1", "=2", "=2", "=3"))
	}
	return one("config topic %s unclean.leader.election.enable%s", topic, pick(w, "", "=true", "=false"))
}

func (w *walker) adminLine(broker int32) []string {
	user := pick(w, "alice", "bob")
	return pick(w,
		one("config broker '' %s", pick(w, "log.retention.ms=1", "unclean.leader.election.enable=true", "unclean.leader.election.enable")),
		one("config broker %d log.retention.ms%s", broker, pick(w, "", "=1000")),
		one("quota user=%s producer_byte_rate%s", user, pick(w, "", "=1", "=0.5")),
		one("scram %s sha256 %s", user, pick(w, "", "4096", "1")),
		one("%s topic literal a User:%s * alter allow", pick(w, "acl", "unacl"), user),
	)
}
