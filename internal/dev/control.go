package dev

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// An order and its report are one JSON value each, on a connection of their own.
// That is not HTTP, so no web page can send one.
type (
	// Order asks a running cluster to do something to members. Without targets
	// it only asks for all of them to be described.
	Order struct {
		Action  Action
		Targets []string
	}
	report struct {
		Members []Member
		Error   string
	}
)

const maxMessageBytes = 64 << 10

// Serve carries orders out until the context ends. done sees each member that one changed.
func (c *Cluster) Serve(ctx context.Context, done func(Action, Member)) {
	var orders sync.WaitGroup
	defer orders.Wait()
	defer context.AfterFunc(ctx, func() { _ = c.control.Close() })()
	for {
		conn, err := c.control.Accept()
		if err != nil {
			return
		}
		orders.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			var order Order
			if json.NewDecoder(io.LimitReader(conn, maxMessageBytes)).Decode(&order) == nil {
				_ = json.NewEncoder(conn).Encode(c.obey(ctx, order, done)) // the sender may have left
			}
		})
	}
}

func (c *Cluster) obey(ctx context.Context, order Order, done func(Action, Member)) (r report) {
	if len(order.Targets) == 0 {
		return report{Members: c.Members()}
	}
	for _, target := range order.Targets {
		m, err := c.Do(ctx, order.Action, target)
		if err != nil {
			r.Error = err.Error()
			break
		}
		r.Members = append(r.Members, m)
		done(order.Action, m)
	}
	return r
}

// Send has the cluster at these ports carry an order out. On an error it
// returns the members that it had got through.
func (p Ports) Send(ctx context.Context, order Order) ([]Member, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.control())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var r report
	if err = json.NewEncoder(conn).Encode(order); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxMessageBytes)).Decode(&r)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("no answer from a dev at %s: %w", p.control(), errors.Join(context.Cause(ctx), err))
	case r.Error != "":
		return r.Members, errors.New(r.Error)
	}
	return r.Members, nil
}
