package store

import (
	"testing"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

func TestTheStateIsStoredAsByTheFirstRelease(t *testing.T) {
	const released = `{"Version":1,"Node":1,"Disk":"AQAAAAAAAAAAAAAAAAAAAA","Charter":{"ClusterID":"c","Quorum":"BAAAAAAAAAAAAAAAAAAAAA",` +
		`"Founders":{"Servers":[{"Suffrage":0,"ID":"i","Address":"a"}]},"Origin":{"Epoch":5,"End":6},"Holder":1},` +
		`"Heir":true,"HasVoted":true,"Term":3,"VoteTerm":2,"Vote":"v","Floor":7}`
	founders := raft.Configuration{Servers: []raft.Server{{ID: "i", Address: "a"}}}
	s := open(t, t.TempDir())
	must(t, s.Update(StepVote, func(state *State) {
		state.Disk = uuid.UUID{1}
		state.Bootstrap = &Bootstrap{ClusterID: "c", Quorum: uuid.UUID{4}, Founders: founders, Origin: Origin{Epoch: 5, End: 6}, Holder: 1}
		state.Replacing, state.HasVoted = true, true
		state.Term, state.VoteTerm, state.Vote, state.Floor = 3, 2, "v", 7
	}))
	sealed, err := s.db.Get([]byte("state"))
	must(t, err)
	if record, ok := unseal(sealed); !ok || string(record) != released {
		t.Errorf("stored %s, want %s", record, released)
	}
}
