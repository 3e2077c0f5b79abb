package views

import (
	"context"

	"github.com/controllerd/controllerd/internal/adminapi"
)

// Violations lists the rules that existing topics break. One topic's are all on one page, even past its limit.
func (r *Reader) Violations(_ context.Context, q adminapi.Query) (adminapi.Violations, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Violations{}, err
	}
	p, err := newPager[string, adminapi.Violation]("violations", q)
	if err != nil {
		return adminapi.Violations{}, err
	}
	policy := r.Rules.Policy.At(s)
	for name, id := range s.TopicNames(p.start.Key) {
		if policy == nil || p.endsAt(name) {
			break
		}
		t := s.Topic(id)
		p.effort += int(t.Size())
		for _, v := range policy.Violations(t) {
			p.add(adminapi.Violation{Topic: name, Creator: s.Origin(t).By, Rule: v.Rule, Found: v.Found}, 0)
		}
	}
	return adminapi.Violations{Mode: policy.Mode(), Page: p.Page}, nil
}
