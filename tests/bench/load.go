package main

import (
	"context"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// sender sends one request and checks its answer. Its connection ends with the
// context that it was made in, which spares each request a watch of its own.
type sender func() error

// outcome is what clients got done.
type outcome struct {
	perSecond float64   // requests
	latencies []float64 // in milliseconds
}

// drive keeps one request in flight from each client for the given time.
func drive(clients []sender, length time.Duration) (outcome, error) {
	var group errgroup.Group
	latencies := make([][]float64, len(clients))
	start := time.Now()
	for i, send := range clients {
		group.Go(func() error {
			for sent := time.Now(); ; {
				if err := send(); err != nil {
					return err
				}
				now := time.Now()
				latencies[i], sent = append(latencies[i], millis(now.Sub(sent))), now
				if now.Sub(start) >= length {
					return nil
				}
			}
		})
	}
	err := group.Wait()
	elapsed, all := time.Since(start), slices.Concat(latencies...)
	return outcome{perSecond: float64(len(all)) / elapsed.Seconds(), latencies: all}, err
}

// sample drives the clients -repeats times, and records figure of each outcome.
func (c *cluster) sample(ctx context.Context, m metric, clients []sender, figure func(outcome) float64) error {
	used := c.meterCPU()
	err := repeat(c.repeats, func() error {
		defer c.profile(ctx, m, "profile")()
		result, err := drive(clients, c.duration)
		if err == nil {
			c.record(m, figure(result))
		}
		return err
	})
	nodes, own := used()
	log.Printf("  cores used: %.2f by the nodes, %.2f by clients and brokers", nodes, own)
	return err
}

func medianLatency(o outcome) float64 { return median(o.latencies) }

// briefWarmup is enough before a failover, which timers govern, and before work
// that is long enough to warm the JVM by itself. KRaft's rates climb for longer.
const briefWarmup = 20 * time.Second

func (c *cluster) warmUp(ctx context.Context) error {
	return c.warmUpFor(ctx, min(c.warmup, briefWarmup))
}

// warmUpFor gives the JVM time to compile the path of a write, on all three nodes.
func (c *cluster) warmUpFor(ctx context.Context, length time.Duration) error {
	const clientCount = 64
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	clients, err := c.churners(ctx, clientCount)
	if err == nil {
		_, err = drive(clients, length)
	}
	return err
}
