package rival

import (
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// side is what one node knows of its own quorum.
type side struct {
	formed    time.Time
	use       wire.Use
	hasLeader bool
}

func sideOf(g *wire.Greeting) side {
	return side{formed: g.Bootstrap.Formed(), use: g.Use, hasLeader: g.Leading || g.LeaderAddress != ""}
}

type verdict int

const (
	carryOn verdict = iota
	// giveWay is to set this node's data aside, and join the other quorum.
	giveWay
	// stopServing is to keep the data, and wait for the operator.
	stopServing
)

// judge decides for our side. The other side decides by the same rules, and at most one
// of the two yields.
//
// A younger quorum is the accident: a founder lost its disk, and started before the others.
// But nodes that have no leader never stop one that is in use, since that is what is left
// over after a recovery or a restore.
func judge(ours, theirs side) verdict {
	theyAreOlder := theirs.formed.Before(ours.formed)
	theyMayBeUsed := theirs.use != wire.Unused
	switch {
	case ours.use != wire.Unused:
		if theyAreOlder && theirs.hasLeader && theyMayBeUsed {
			return stopServing
		}
	case theyAreOlder && (theirs.hasLeader || theyMayBeUsed):
		return giveWay
	case theirs.hasLeader && theirs.use == wire.Used:
		return giveWay
	}
	return carryOn
}
