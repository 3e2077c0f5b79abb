package engine

import (
	"os"
	"regexp"
	"testing"
)

const checkedVersion = "v1.7.2"

// reliedOn is what the library does without promising it, and who depends on that.
const reliedOn = `
 1. An observer's filter runs on the main loop, and setLeader calls it before runLeader starts (Engine.Start).
 2. An append of term zero is refused by the main loop, and changes nothing (Engine.Flush).
 3. An empty append of the present term makes a candidate a follower, unless TimeoutNow made it one. Then only a later term
    does, and the winner's appends do not (Engine.Stand).
 4. TimeoutNow is obeyed from anyone, skips the pre-vote, and overrides a voter's known leader (Engine.Stand).
 5. A conflicting entry resets the cached end of the log, whatever its type (Engine.CutLog).
 6. The stable store has three keys, and a vote's term is set just before its candidate (Storage).
 7. A missing entry is told by == raft.ErrLogNotFound, and no store call is made under a lock that runtime.Goexit would keep (Storage).
 8. Restore is given a raft.ReadCloserWrapper around our reader, and InstallSnapshot our reader itself (Machine, leader.Follower).
 9. A leader stores entries on its main loop, and counts its own copy only afterwards (leader.Role.SendAhead).
10. A heartbeat has no previous entry, no entries and no commit index (wire.IsHeartbeat).
11. A voter checks the header's ID against its configuration, and records its vote against the Addr (election.Elector.vouchFor).
12. A replicator reads its peer's address without the lock, but not while it is inside the transport (membership.change.update).
13. An append with no previous entry skips the check of the log (replica.Replica.extend).
14. A candidate restarts its timer when ReloadConfig lowers the heartbeat timeout and has changed the election timeout (electionTimer).
15. Any heartbeat that returns no error renews the leader's lease, and nothing else depends on it (leader.Follower.heartbeat).
16. NewRaft stores no new term, and no election is won before one is stored (Engine.started).
`

func TestTheLibraryIsTheVersionThatWasChecked(t *testing.T) {
	module, err := os.ReadFile("../../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	mentions := regexp.MustCompile(`github\.com/hashicorp/raft .*`).FindAllString(string(module), -1)
	if len(mentions) != 1 || mentions[0] != "github.com/hashicorp/raft "+checkedVersion {
		t.Errorf("go.mod has %q, and %s was checked. Check each of these in the new source, and the table in DESIGN.md, "+
			"before you change checkedVersion:%s", mentions, checkedVersion, reliedOn)
	}
}
