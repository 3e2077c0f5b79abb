package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/controllerd/controllerd/internal/dev/child"
)

// busyMachine counts false failovers while two spinning processes compete for
// each core.
func busyMachine(ctx context.Context, t *trial) error {
	return t.withCluster(ctx, layout{brokers: usualBrokers, watchFences: true}, func(ctx context.Context, c *cluster) error {
		for range 2 * runtime.NumCPU() {
			spinner := &child.Program{Name: "spinner", Args: []string{"sh", "-c", "while :; do :; done"}, LogPath: os.DevNull}
			if err := spinner.Start(); err != nil {
				return err
			}
			defer spinner.Kill()
		}
		return c.soakUnder(ctx, "every core saturated")
	})
}

// distantNodes counts false failovers with a delay on every link between nodes.
func distantNodes(ctx context.Context, t *trial) error {
	shape := layout{brokers: usualBrokers, watchFences: true, delay: t.delay}
	return t.withCluster(ctx, shape, func(ctx context.Context, c *cluster) error {
		return c.soakUnder(ctx, fmt.Sprintf("%v each way between nodes", t.delay))
	})
}

func (c *cluster) soakUnder(ctx context.Context, condition string) error {
	return c.observe(ctx, fmt.Sprintf("%v with %s", c.soak, condition), nil, func(ctx context.Context) error { return sleep(ctx, c.soak) })
}
