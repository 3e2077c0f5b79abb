// Package check judges a history. Each guarantee has a checker of its own, and
// none assumes that the machine was quick.
//
// What it knows of the cluster comes from Kafka's records, as a simulated broker
// reads them, so it shares no rule with the controller. It imports history,
// kraft, simbroker and uuid.
package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// Guarantee is a promise that has a checker.
type Guarantee string

// The guarantees.
const (
	Linearizable   Guarantee = "Admin operations are linearizable"
	Durable        Guarantee = "No acknowledged write is lost, and no producer id is given twice"
	Agreed         Guarantee = "Nodes agree at each position, and brokers at each offset"
	TrueGauges     Guarantee = "The gauges equal a recount, and every deletion completes"
	OneLeader      Guarantee = "No partition has two leaders in one epoch, and epochs never fall"
	FairFencing    Guarantee = "No live broker is fenced, and a dead one always is"
	ActiveKept     Guarantee = "No active topic is closed for good or deleted"
	UndeletedWhole Guarantee = "An undeleted topic has every acknowledged message"
	ProtectedKept  Guarantee = "A protected topic is never removed"
	Recovers       Guarantee = "Once faults stop, the quorum serves again by itself"
	Commits        Guarantee = "While a majority is sound, a write commits in time"
	TrulyReady     Guarantee = "A node that says ready can get a write committed"
	Guarded        Guarantee = "ACLs allow what they grant, and nothing else"
	LevelsOff      Guarantee = "Memory, disk, goroutines and file handles level off"
)

// Verdict is what a checker has found.
type Verdict struct {
	Guarantee Guarantee
	Evidence  string // how much was checked
	Violation error
}

// All judges every guarantee. It fails if the history cannot be judged.
func All(h *history.History) ([]Verdict, error) {
	log, err := readLog(h)
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	judge := func(g Guarantee, checker func(*history.History, *metadataLog) (string, error)) {
		evidence, violation := checker(h, log)
		verdicts = append(verdicts, Verdict{g, evidence, violation})
	}
	judge(Linearizable, linearizable)
	judge(Durable, durable)
	judge(Agreed, agreed)
	judge(TrueGauges, trueGauges)
	judge(OneLeader, oneLeader)
	judge(FairFencing, fairFencing)
	judge(ActiveKept, activeKept)
	judge(Recovers, recovers)
	judge(Commits, commits)
	judge(TrulyReady, trulyReady)
	if len(h.Kept) > 0 {
		judge(UndeletedWhole, undeletedWhole)
		judge(ProtectedKept, protectedKept)
	}
	if h.Access != nil {
		judge(Guarded, guarded)
	}
	if h.Soak {
		judge(LevelsOff, levelsOff)
	}
	return verdicts, nil
}

// Passed reports whether no verdict is a violation.
func Passed(verdicts []Verdict) bool {
	return !slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Violation != nil })
}

// findings are the ways in which one guarantee was violated.
type findings []string

func (f *findings) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// first returns nil if there are none.
func (f *findings) first() error {
	switch all := *f; len(all) {
	case 0:
		return nil
	case 1:
		return errors.New(all[0])
	default:
		return fmt.Errorf("%s (and %d more)", all[0], len(all)-1)
	}
}
