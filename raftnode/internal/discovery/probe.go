package discovery

import (
	"fmt"
	"slices"
	"strings"
	"sync"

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
		if a.err != nil {
			fmt.Fprintf(&text, "; %s: %v", a.Address, a.err)
		}
	}
	return text.String()
}
