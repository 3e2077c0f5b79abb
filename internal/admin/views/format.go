package views

import (
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Format returns the quorum's format, or nil until the node has caught up.
func (r *Reader) Format() *adminapi.Format {
	if !r.Controller.Loaded() {
		return nil
	}
	format := &adminapi.Format{Current: int(r.FSM.Image().Format), Newest: int(metadata.NewestFormat), Behind: []int32{}}
	for _, m := range r.Raft.Members() {
		if m.Profile.Format < format.Newest {
			format.Behind = append(format.Behind, m.ID)
		}
	}
	format.CanFinalize = format.Current < format.Newest && len(format.Behind) == 0
	return format
}
