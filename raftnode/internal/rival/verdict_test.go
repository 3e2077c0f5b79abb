package rival

import (
	"testing"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

func TestAtMostOneQuorumYieldsAndNoneGivesUpData(t *testing.T) {
	var sides []side
	for formed := range int64(2) {
		for _, use := range []wire.Use{wire.UseUnknown, wire.Unused, wire.Used} {
			sides = append(sides, side{time.Unix(formed, 0), use, false}, side{time.Unix(formed, 0), use, true})
		}
	}
	for _, a := range sides {
		for _, b := range sides {
			ours, theirs := judge(a, b), judge(b, a)
			known := a.use != wire.UseUnknown && b.use != wire.UseUnknown
			switch {
			case ours != carryOn && theirs != carryOn:
				t.Errorf("both of %+v and %+v yield", a, b)
			case ours == giveWay && a.use != wire.Unused:
				t.Errorf("%+v gives up its data for %+v", a, b)
			case ours == carryOn && theirs == carryOn && known && a.hasLeader && b.hasLeader && a.formed != b.formed:
				t.Errorf("both of %+v and %+v go on serving", a, b)
			}
		}
	}
}
