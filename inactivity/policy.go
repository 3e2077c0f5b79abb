package inactivity

import (
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

// policy is what applies to one topic.
type policy struct {
	exemption     string // why the topic is never judged, if it is not
	mode          string
	limit, notice time.Duration
	optedOut      bool
}

func (p *policy) fields() []ownconfig.Field {
	return []ownconfig.Field{
		{Key: exemptKey, Type: configdef.Boolean, Set: ownconfig.Boolean(&p.optedOut)},
		{Key: modeKey, Type: configdef.String, Set: mode(&p.mode)},
		{Key: limitKey, Type: configdef.Long, Set: ownconfig.Millis(&p.limit, 1)},
	}
}

func (s *Settings) policy(t *metadata.Topic) policy {
	p := policy{mode: s.mode, limit: s.limit}
	var err error
	if len(t.Config) > 0 {
		err = ownconfig.Read(p.fields(), t.Config.Get)
	}
	p.notice = min(time.Hour, p.limit)
	if s.notice != nil {
		p.notice = *s.notice
	}
	_, excluded := s.exclude.Match(t.Name)
	switch {
	case strings.HasPrefix(t.Name, "__"):
		p.exemption = "it is internal"
	case err != nil:
		p.exemption = "it has a bad override: " + err.Error()
	case p.optedOut:
		p.exemption = "it has " + exemptKey + "=true"
	case excluded:
		p.exemption = "it matches " + excludeKey
	case s.close && p.mode == caughtUp:
		p.exemption = "its mode, " + caughtUp + ", cannot go with closing"
	}
	return p
}
