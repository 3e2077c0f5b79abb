package transport

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
)

// Stranger is a foreign broker: one that is refused because it comes from another history.
type Stranger = adminapi.ForeignBroker

// Strangers returns the foreign brokers that this node has refused in the last minute.
func (s *Server) Strangers() []Stranger { return s.config.Foreign.List() }

func (c *call) refuseForeign(broker int32, reason string) {
	s, now := c.server, time.Now()
	if s.complaints.Allow(fmt.Sprint("foreign ", broker), now) {
		s.log.Error("refusing a broker from another history, which would discard every log that this quorum does not know",
			"broker", broker, "client", c.origin.Addr, "reason", reason,
			"advice", "point it at its own quorum; if that is lost, stop this one and use `controllerd restore` "+
				"on a backup or on the broker's own metadata log")
	}
	s.config.Foreign.Note(adminapi.ForeignBroker{Broker: broker, Address: c.origin.Addr.String(), Reason: reason, LastSeen: now})
}
