package discovery

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// answer is the outcome of greeting one address.
type answer struct {
	roster.Contact
	greeting *wire.Greeting
	err      error
}

// probe greets every address at once.
func (s *Seeker) probe(targets roster.Contacts) []answer {
	answers := make([]answer, len(targets))
	var dials sync.WaitGroup
	for i, target := range targets {
		dials.Go(func() {
			link, greeting, err := s.cfg.Greeter.Dial(s.ctx, target, uuid.UUID{})
			answers[i] = answer{target, greeting, err}
			if err == nil {
				link.Close()
			}
		})
	}
	dials.Wait()
	return answers
}

// configured lists the other founders and the seeds.
func (s Settings) configured(self roster.Member) roster.Contacts {
	targets := slices.DeleteFunc(slices.Clone(s.Founders), func(c roster.Contact) bool { return c.ID == self.ID })
	for _, seed := range s.Seeds {
		isFounder := slices.ContainsFunc(s.Founders, func(c roster.Contact) bool { return c.Address == seed })
		if seed != self.Address && !isFounder {
			targets = append(targets, roster.Contact{ID: roster.NoNode, Address: seed})
		}
	}
	return targets
}

// failures describes the addresses that gave no good answer, as the end of a sentence.
func failures(answers []answer) string {
	var text strings.Builder
	for _, a := range answers {
		switch {
		case a.err == nil:
		case a.ID == roster.NoNode:
			fmt.Fprintf(&text, "; the node at %s %s", a.Address, explain(a.err))
		default:
			fmt.Fprintf(&text, "; node %d at %s %s", a.ID, a.Address, explain(a.err))
		}
	}
	return text.String()
}

// explain says what a failed dial means, as the predicate of a sentence about the node.
func explain(err error) string {
	var lookup *net.DNSError
	var network net.Error
	switch {
	case errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, wire.ErrStopped):
		return "is not running"
	case errors.As(err, &lookup):
		return "has a host name that does not resolve"
	case errors.As(err, &network) && network.Timeout():
		return "does not answer"
	case errors.Is(err, wire.ErrMismatch):
		return "is not the one to talk to: " + err.Error()
	}
	return "cannot be reached: " + err.Error()
}
