package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// Finalize raises the quorum's format to the newest that the leader's release has.
// It is refused while a member does not read that format.
var Finalize = Command[None, Finalized]{Name: "quorum.finalize", Needs: kmsg.ACLOperationAlter}

// Finalized is the format before and after.
type Finalized struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Format says what the quorum stores and replicates, and whether that can rise.
type Format struct {
	Current int `json:"current"`
	// Newest is that of the release that answers.
	Newest int `json:"newest"`
	// CanFinalize means that Newest is above Current, and that every member reads it.
	CanFinalize bool `json:"can_finalize"`
	// Behind are the members that do not read Newest.
	Behind []int32 `json:"behind"`
}
