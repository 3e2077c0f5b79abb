package adminapi

import (
	"time"

	"github.com/controllerd/controllerd/deletion"
)

// Trend is the deletion backlog of the last quarter of an hour, as this node
// saw it. Each sample holds until the next, and the last until Now.
type Trend struct {
	Now     time.Time `json:"now"`
	Samples []Sample  `json:"samples"`
}

// Sample is the gauges at a moment when they had changed.
type Sample struct {
	At time.Time `json:"at"`
	deletion.Gauges
}
