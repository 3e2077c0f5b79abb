package check

import (
	"testing"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// scene is two minutes under one condition, at the shipped timers. Node 1 acknowledges the writes.
type scene struct {
	nodes [3]history.NodeCondition
	// The first write takes one time, and each later one another.
	first, later time.Duration
	// The nodes in ready say so until readyUntil, or always if that is zero.
	ready      []int32
	readyUntil time.Duration
	stalls     []history.Stall
}

const (
	second  = time.Second
	quick   = 10 * time.Millisecond
	forever = time.Hour
)

func (s scene) history() *history.History {
	h := &history.History{Length: 2 * time.Minute, Timers: history.Timers{Raft: second / 4, Disk: 10 * second}, Stalls: s.stalls}
	for i := range s.nodes {
		s.nodes[i].ID, s.nodes[i].Process = int32(i+1), 1
	}
	h.Conditions = []history.Condition{{Nodes: s.nodes[:]}}
	for sent, takes := time.Duration(0), s.first; sent < h.Length; sent, takes = sent+takes, s.later {
		h.Writes = append(h.Writes, history.Write{Sent: sent, Acknowledged: sent + takes, Leader: 1})
	}
	for at := time.Duration(0); at < h.Length && (at <= s.readyUntil || s.readyUntil == 0); at += second {
		for _, node := range s.ready {
			h.Ready = append(h.Ready, history.Ready{Node: node, Asked: at, Answered: at})
		}
	}
	return h
}

func TestWritesHaveTheirStatedTime(t *testing.T) {
	type nodes = [3]history.NodeCondition
	slowLeader, slowAll := nodes{{Sync: 3 * second}}, nodes{{Sync: second}, {Sync: second}, {Sync: second}}
	slowVoter := nodes{{}, {Sync: second / 4}, {Unfit: true}}
	halfStalled := []history.Stall{}
	for at := time.Duration(0); at < 2*time.Minute; at += second / 5 {
		halfStalled = append(halfStalled, history.Stall{From: at, To: at + second/10})
	}
	for name, c := range map[string]struct {
		scene
		late bool
	}{
		"all is quick":                      {scene{first: quick, later: quick}, false},
		"a failover":                        {scene{first: 6 * second, later: quick}, false},
		"a stuck writer":                    {scene{first: 8 * second, later: quick}, true},
		"an election with a slow voter":     {scene{nodes: slowVoter, first: 10 * second, later: second}, false},
		"no election with a slow voter":     {scene{nodes: slowVoter, first: 30 * second, later: second}, true},
		"a slow leader hands over":          {scene{nodes: slowLeader, first: 20 * second, later: quick}, false},
		"a slow leader leads on":            {scene{nodes: slowLeader, first: 7 * second, later: 7 * second}, true},
		"all are slow":                      {scene{nodes: slowAll, first: 20 * second, later: 7 * second}, false},
		"a hung disk is given up":           {scene{nodes: nodes{{Hung: true}}, first: 12 * second, later: quick}, false},
		"a hung disk is waited for":         {scene{nodes: nodes{{Hung: true}}, first: 20 * second, later: quick}, true},
		"no majority has room":              {scene{nodes: nodes{{Unfit: true}, {Unfit: true}}, first: forever}, false},
		"no majority is linked":             {scene{nodes: nodes{{Cut: []int32{2, 3}}, {Cut: []int32{3}}}, first: forever}, false},
		"one link is left":                  {scene{nodes: nodes{{Cut: []int32{2, 3}}}, first: forever}, true},
		"the machine stands still":          {scene{first: 60 * second, later: quick, stalls: []history.Stall{{To: 59 * second}}}, false},
		"a stall excuses only itself":       {scene{first: 60 * second, later: quick, stalls: []history.Stall{{To: 50 * second}}}, true},
		"the machine runs at half speed":    {scene{first: 13 * second, later: quick, stalls: halfStalled}, false},
		"two watchers' stalls count as one": {scene{first: 15 * second, later: quick, stalls: append(halfStalled, halfStalled...)}, true},
	} {
		if _, err := commits(c.history(), nil); (err != nil) != c.late {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestReadyNeedsACommitWithinReach(t *testing.T) {
	type nodes = [3]history.NodeCondition
	lowDisks, thirdCut := nodes{{Unfit: true}, {Unfit: true}, {Unfit: true}}, nodes{2: {Cut: []int32{1, 2}}}
	stall := []history.Stall{{From: second, To: 59 * second}}
	for name, c := range map[string]struct {
		scene
		untrue bool
	}{
		"all commit":                   {scene{first: quick, later: quick, ready: []int32{1, 2, 3}}, false},
		"a stuck writer":               {scene{first: forever, ready: []int32{1}}, true},
		"low disks are noticed":        {scene{nodes: lowDisks, first: forever, ready: []int32{1}, readyUntil: 2 * second}, false},
		"low disks are noticed late":   {scene{nodes: lowDisks, first: forever, ready: []int32{1}, readyUntil: 4 * second}, true},
		"a node is cut from the rest":  {scene{nodes: thirdCut, first: quick, later: quick, ready: []int32{3}}, true},
		"the rest are ready meanwhile": {scene{nodes: thirdCut, first: quick, later: quick, ready: []int32{1, 2}}, false},
		"the machine stands still":     {scene{first: 60 * second, later: quick, ready: []int32{1}, stalls: stall}, false},
	} {
		if _, err := trulyReady(c.history(), nil); (err != nil) != c.untrue {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
