package writer

import (
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

// MemberIDs returns the ids of the quorum's members, whether they vote or not.
func (c *Controller) MemberIDs() (ids []int32) {
	for _, m := range c.Raft.Members() {
		ids = append(ids, m.ID)
	}
	return ids
}

// RegisterMembers writes the registrations that are missing or out of date.
// Each member carries its own in its Raft profile, so none has to ask.
func (l *Leader) RegisterMembers(d *metadata.Draft) {
	for _, m := range l.controller.Raft.Members() {
		if r := registration.Decode(m.Profile.Registration); r != nil && r.ControllerID == m.ID {
			registration.Register(d, r)
		}
	}
}
