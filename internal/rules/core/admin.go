package core

import (
	"math/rand/v2"
	"time"

	"github.com/controllerd/controllerd/internal/rules/dynconfig"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/quotas"
	"github.com/controllerd/controllerd/internal/rules/security"
)

// AdminSettings are the settings that bear on tokens and quotas.
type AdminSettings struct {
	Tokens      security.TokenSettings
	QuotaWindow time.Duration // how long a client may save up its mutation quota
}

// AdminRules are the rules of the admin surface that last as long as a leadership.
type AdminRules struct {
	Tokens    *security.Tokens
	Mutations *quotas.Mutations
}

func (s *Shared) adminRules(random *rand.ChaCha8) AdminRules {
	return AdminRules{Tokens: security.NewTokens(s.Admin.Tokens, random), Mutations: quotas.NewMutations(s.Admin.QuotaWindow)}
}

// Configs returns the rules of configuration.
func (s *Shared) Configs() dynconfig.Rules {
	return dynconfig.Rules{NodeID: s.NodeID, Schema: s.Schema, Machine: s.Machine}
}

// Features returns the rules by which feature levels change.
func (s *Shared) Features() features.Rules {
	return features.Rules{NodeID: s.NodeID, MinISR: s.minISR, Machine: s.Machine}
}
