package inactivity

import (
	"slices"
	"sync"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

// Config is a node's own settings, over which the cluster's defaults and then
// a topic's overrides are laid. The zero value has nothing set.
type Config struct{ own *ownconfig.Group[Settings] }

// NewConfig reads and checks a node's properties.
func NewConfig(properties map[string]string) (Config, error) {
	own, err := declaration.With(properties)
	return Config{own}, err
}

var nothingSet = sync.OnceValue(func() *ownconfig.Group[Settings] {
	own, _ := declaration.With(nil) // the defaults pass every check
	return own
})

func (c Config) group() *ownconfig.Group[Settings] {
	if c.own == nil {
		return nothingSet()
	}
	return c.own
}

// Settings returns the settings in force. They can be in error although each
// change was validated, since nodes' files may differ. No action is then on.
func (c Config) Settings(s *metadata.State) (Settings, error) {
	shared, err := c.group().At(s)
	settings := *shared
	if err != nil {
		settings.close, settings.delete = false, false
	}
	return settings, err
}

// CloseBrokers returns the brokers that are set aside for closed topics.
func (c Config) CloseBrokers(s *metadata.State) []metadata.BrokerID {
	settings, _ := c.group().At(s) // Settings reports a bad value
	return slices.Clone(settings.closeBrokers)
}

// Extension makes the keys known on topics and as cluster defaults.
func (c Config) Extension() configdef.Extension {
	return c.group().Extension(func() []ownconfig.Field { return new(policy).fields() })
}

// Warning says what an operator might wrongly expect of the settings, if anything.
func (s *Settings) Warning() string {
	if s.close && len(s.closeBrokers) == 0 {
		return closeBrokersKey + " is not set, so topics are closed where they are, and brokers free no files, memory or metrics"
	}
	return ""
}
