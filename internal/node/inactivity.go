package node

import (
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/sweeper"
	"github.com/controllerd/controllerd/internal/sweeper/survey"
)

// newSweeper checks the inactive.topics.* settings. The sweeper has yet to be
// given its controller.
func newSweeper(cfg *settings.Config, loggers *logging.Loggers, peers wire.DialFunc) (s *sweeper.Sweeper, err error) {
	s = &sweeper.Sweeper{Log: loggers.Named("inactivity"), Peers: wire.Dialer{Dial: peers, ClientID: "controllerd"}}
	if s.Config, err = inactivity.NewConfig(cfg.Properties); err != nil {
		return nil, err
	}
	if settings, _ := s.Config.Settings(metadata.Empty()); settings.Warning() != "" {
		s.Log.Warn(settings.Warning())
	}
	s.Client, err = survey.New(cfg.Properties, s.Log)
	return s, err
}

// admitInactivity teaches the rules the keys of inactive topics, and which
// brokers are set aside for them.
func (n *Node) admitInactivity(settings *core.Settings) (err error) {
	settings.Reserved = n.sweeper.Config.CloseBrokers
	settings.Schema, err = configdef.New(n.config.Properties, n.sweeper.Config.Extension())
	return err
}
