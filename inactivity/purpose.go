package inactivity

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	cleanupKey = "cleanup.policy"
	// DefaultCleanupKey is the broker's setting from which a topic takes its cleanup.policy.
	DefaultCleanupKey = "log." + cleanupKey

	// A share group names its dead-letter topic, and that topic consents (KIP-1191).
	deadLetterNameKey    = "errors.deadletterqueue.topic.name"
	deadLetterConsentKey = "errors.deadletterqueue.group.enable"
)

// deadLetterName is all that marks the dead-letter topics of Connect, Streams and other clients, which tell Kafka nothing.
var deadLetterName = regexp.MustCompile(`(?i:(^|[._-])dl[qt]s?($|[._\d-])|dead[._-]?letter)|DL[QT]$|Dl[qt]$`)

// purposes finds the topics that are idle by design. Their owners need them to be there, however long they stay empty.
type purposes struct {
	compactsByDefault bool
	deadLetters       map[string]string // a group that names each topic
}

// purposes counts a default of any broker for every topic, since a replica may move there.
func (r *Rules) purposes(s *metadata.State, survey *Survey) purposes {
	inherited := r.Topics.Schema.Effective(cleanupKey, configdef.Layers{ClusterDefault: s.Config(metadata.ClusterDefault).Get})
	p := purposes{
		compactsByDefault: compacts(inherited.Value) || slices.ContainsFunc(survey.DefaultCleanups, compacts),
		deadLetters:       map[string]string{},
	}
	for _, resource := range s.Configured() {
		switch config := s.Config(resource); resource.Type {
		case kmsg.ConfigResourceTypeBroker:
			cleanup, _ := config.Get(DefaultCleanupKey)
			p.compactsByDefault = p.compactsByDefault || compacts(cleanup)
		case kmsg.ConfigResourceTypeGroupConfig:
			if topic, named := config.Get(deadLetterNameKey); named {
				p.deadLetters[configdef.Trim(topic)] = resource.Name
			}
		}
	}
	return p
}

func compacts(cleanup string) bool { return strings.Contains(cleanup, "compact") }

// of says why a topic is never deleted for inactivity, if it is not.
func (p purposes) of(t *metadata.Topic) string {
	cleanup, hasOwn := t.Config.Get(cleanupKey)
	consent, _ := t.Config.Get(deadLetterConsentKey)
	consents, _ := configdef.ParseBool(configdef.Trim(consent))
	group, named := p.deadLetters[t.Name]
	switch {
	case compacts(cleanup):
		return "it is compacted"
	case !hasOwn && p.compactsByDefault:
		return "it is compacted, by " + DefaultCleanupKey
	case named:
		return fmt.Sprintf("it is the dead-letter topic of group %.200q", group)
	case consents:
		return "it has " + deadLetterConsentKey + "=true"
	case deadLetterName.MatchString(t.Name):
		return "its name is that of a dead-letter topic"
	}
	return ""
}
