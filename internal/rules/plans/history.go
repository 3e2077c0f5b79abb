package plans

import (
	"fmt"

	"github.com/controllerd/controllerd/internal/metadata"
)

// causeOf is what the history gives as the cause of a plan's moves and throttles, under any leader.
func causeOf(plan metadata.Plan) metadata.Cause {
	return metadata.Cause{Reason: "the " + Name(plan), By: plan.By}
}

// remark adds a step of a plan to the history, once for each broker that it drains.
func remark(d *metadata.Draft, plan metadata.Plan, format string, figures ...any) {
	text := "the " + Name(plan) + " " + fmt.Sprintf(format, figures...)
	if len(plan.Drains) == 0 {
		d.Remark(metadata.NoBroker, text)
	}
	for _, id := range plan.Drains {
		d.Remark(id, text)
	}
}
