package subject

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"hash/fnv"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// Watched starts the names of the topics whose leaders an Account lists.
const Watched = "steady"

// Account is a node's state at one position. GET /accounts/{position} returns it.
type Account struct {
	Digest      uint64
	Private     history.Private
	Leaderships []history.Leadership
}

// probe keeps the node's latest images, so that a scrape, and the other nodes,
// can be compared with the very state that was scraped.
type probe struct {
	node   *node.Node
	recent [128]atomic.Pointer[fsm.Image]
}

func (p *probe) slot(position uint64) *atomic.Pointer[fsm.Image] {
	return &p.recent[position%uint64(len(p.recent))]
}

// remember misses an image that is replaced at once.
func (p *probe) remember(midOperation func()) {
	machine := p.node.FSM
	for last := machine.Image(); ; {
		changed, image := machine.Changed(), machine.Image()
		if image.Position > last.Position && image.State == last.State {
			midOperation()
		}
		p.slot(image.Position).Store(image)
		last = image
		select {
		case <-changed:
		case <-p.node.Failed():
			return
		}
	}
}

func (p *probe) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /accounts/{position}", p.serveAccount)
	mux.HandleFunc("GET /voting", p.serveVoting)
	mux.HandleFunc("PUT /voters/{id}", changeVoter(p.node.Raft.AddVoter))
	mux.HandleFunc("DELETE /voters/{id}", changeVoter(p.node.Raft.RemoveVoter))
	return mux
}

// serveVoting succeeds if the node is ready, and a committed configuration gives it a vote.
func (p *probe) serveVoting(w http.ResponseWriter, _ *http.Request) {
	status := p.node.Raft.Status()
	votes := slices.ContainsFunc(p.node.Raft.Members(), func(m raftnode.Member) bool { return m.Disk == status.Disk && m.Voter })
	if !status.Ready || !votes {
		http.Error(w, cmp.Or(status.Reason, "it has no vote"), http.StatusServiceUnavailable)
	}
}

func changeVoter(change func(context.Context, int32) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := strconv.ParseInt(r.PathValue("id"), 10, 32)
		if err == nil {
			err = change(r.Context(), int32(id))
		}
		if err != nil && !errors.Is(err, raftnode.ErrDuplicateVoter) {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	}
}

func (p *probe) serveAccount(w http.ResponseWriter, r *http.Request) {
	position, err := strconv.ParseUint(r.PathValue("position"), 10, 64)
	image := p.slot(position).Load()
	if err != nil || image == nil || image.Position != position {
		http.NotFound(w, r)
		return
	}
	digest, err := Digest(image.State)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	account := Account{Digest: digest, Private: private(image.State), Leaderships: leaderships(image.State)}
	_ = json.NewEncoder(w).Encode(account) // it fails only if the client has gone
}

// Digest hashes all that a snapshot would hold of a state.
func Digest(s *metadata.State) (uint64, error) {
	hash := fnv.New64a()
	for block, err := range s.Encode() {
		if err != nil {
			return 0, err
		}
		hash.Write(block)
	}
	return hash.Sum64(), nil
}

func private(s *metadata.State) history.Private {
	p := history.Private{Awaited: map[int64][]int32{}}
	for offset, deletion := range s.Deletions(0) {
		for _, replicas := range deletion.Remaining {
			p.Awaited[int64(offset)] = append(p.Awaited[int64(offset)], int32(replicas.Broker))
		}
	}
	for id, topic := range s.Topics() {
		if topic.Queued != nil {
			p.Queued = append(p.Queued, id)
		}
		if topic.Suspended() {
			p.Suspended = append(p.Suspended, id)
		}
	}
	for _, b := range s.Brokers() {
		p.Reconciling = p.Reconciling || b.Reconciling
	}
	return p
}

func leaderships(s *metadata.State) (all []history.Leadership) {
	for id, topic := range s.Topics() {
		if !strings.HasPrefix(topic.Name, Watched) {
			continue
		}
		for index, p := range topic.Partitions() {
			all = append(all, history.Leadership{
				Topic: id, Partition: index, Leader: int32(p.Leader), LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
			})
		}
	}
	return all
}
