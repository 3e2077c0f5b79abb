package core

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// outagePatience is how long a warning waits for more slices of its cause while other work keeps the writer busy.
const outagePatience = time.Second

// outage is the partitions that have gone offline for one cause, and are not yet logged.
type outage struct {
	metadata.Outage
	grewAt time.Time
}

// warnOfOutages adds up the outages of committed drafts, and logs each once its cause has no more.
func (c *Core) warnOfOutages(committed []metadata.Outage, more bool, now time.Time) {
	for _, o := range committed {
		i := slices.IndexFunc(c.outages, func(known outage) bool { return known.Cause == o.Cause })
		if i < 0 {
			c.outages = append(c.outages, outage{o, now})
			continue
		}
		sum := &c.outages[i]
		sum.Count, sum.grewAt = sum.Count+o.Count, now
		sum.Examples = append(sum.Examples, o.Examples[:min(len(o.Examples), metadata.OutageExamples-len(sum.Examples))]...)
	}
	c.outages = slices.DeleteFunc(c.outages, func(o outage) bool {
		if more && now.Sub(o.grewAt) < outagePatience {
			return false
		}
		c.Log.Warn("partitions have no leader", "count", o.Count, "examples", strings.Join(o.Examples, ","),
			"cause", o.Cause.Reason, "by", cmp.Or(o.Cause.By, "the controller"))
		return true
	})
}
