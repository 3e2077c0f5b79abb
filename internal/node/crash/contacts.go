package crash

import (
	"errors"
	"io"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// registration is one process of a broker.
type registration struct {
	id    metadata.BrokerID
	epoch int64
}

// Contacts is what a node knows of the connections that carry brokers' heartbeats
// to it. The zero value is ready, and safe for concurrent use.
type Contacts struct {
	mu       sync.Mutex
	byBroker map[metadata.BrokerID]*contact
}

type contact struct {
	registration
	host     netip.Addr
	open     int
	hungUpAt time.Time // when the broker last closed one
}

// Link is one connection's place in Contacts. The zero value has carried no heartbeat.
type Link struct{ contact *contact }

// Heard notes that a connection from a host has carried a heartbeat that was accepted.
func (c *Contacts) Heard(link *Link, id metadata.BrokerID, epoch int64, host netip.Addr) {
	from := registration{id, epoch}
	if link.contact != nil && link.contact.registration == from {
		return
	}
	c.Closed(link, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byBroker == nil {
		c.byBroker = map[metadata.BrokerID]*contact{}
	}
	if known := c.byBroker[id]; known == nil || known.epoch < epoch {
		c.byBroker[id] = &contact{registration: from}
	}
	if latest := c.byBroker[id]; latest.epoch == epoch {
		latest.host, link.contact = host, latest
		latest.open++
	}
}

// Closed notes the error that has ended a connection.
func (c *Contacts) Closed(link *Link, err error) {
	if link.contact == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	link.contact.open--
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		link.contact.hungUpAt = time.Now()
	}
	link.contact = nil
}

func (c *Contacts) of(r registration) contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byBroker[r.id]; known != nil && known.epoch == r.epoch {
		return *known
	}
	return contact{}
}
