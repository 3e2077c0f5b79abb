package simbroker

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Fleet is the simulated brokers of one cluster.
type Fleet []*Broker

// NewFleet returns count stopped brokers that share one Activity. Their ids
// count up from that in config, or from 1. If racks are given, they take turns.
func NewFleet(count int, config Config, racks ...string) (fleet Fleet, err error) {
	config.ID = max(config.ID, 1)
	if config.Activity == nil {
		config.Activity = new(Activity)
	}
	fleet = make(Fleet, count)
	for i := range fleet {
		if len(racks) > 0 {
			config.Rack = racks[i%len(racks)]
		}
		if fleet[i], err = New(config); err != nil {
			return nil, err
		}
		config.ID++
	}
	return fleet, nil
}

// Start starts the brokers that are stopped, and waits until each is unfenced
// and sees that the others are.
func (f Fleet) Start(ctx context.Context) error {
	for _, b := range f {
		if b.Status().Phase == Stopped {
			if err := b.Start(); err != nil {
				return err
			}
		}
	}
	for _, b := range f {
		if err := b.AwaitReady(ctx); err != nil {
			return err
		}
	}
	for _, b := range f {
		seesAll := func(Status) bool {
			return !slices.ContainsFunc(f, func(other *Broker) bool { return !b.seesUnfenced(other) })
		}
		if err := b.Await(ctx, seesAll); err != nil {
			return err
		}
	}
	return nil
}

// Await waits for holds on each broker in turn.
func (f Fleet) Await(ctx context.Context, holds func(Status) bool) error {
	for _, b := range f {
		if err := b.Await(ctx, holds); err != nil {
			return err
		}
	}
	return nil
}

// Kill kills them all.
func (f Fleet) Kill() {
	for _, b := range f {
		b.Kill()
	}
}

// Fault returns the faults that have stopped brokers, or nil.
func (f Fleet) Fault() (faults error) {
	for _, b := range f {
		if fault := b.Status().Fault; fault != nil {
			faults = errors.Join(faults, fmt.Errorf("broker %d: %w", b.ID(), fault))
		}
	}
	return faults
}

// Addresses returns where clients reach them.
func (f Fleet) Addresses() (addresses []string) {
	for _, b := range f {
		addresses = append(addresses, b.Address())
	}
	return addresses
}
