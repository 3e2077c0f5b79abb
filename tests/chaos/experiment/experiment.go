// Package experiment runs a quorum of real processes under load and faults, and
// returns the history. It judges nothing: a wait that fails is recorded, or left
// for a checker to find.
//
// Nodes are this same executable, so its main must call subject.Main first.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

// Bounds on each wait for the cluster. On a starved machine a JVM takes minutes to start.
const (
	patience    = time.Minute
	jvmPatience = 5 * time.Minute
)

// Options choose a run. It ends after Count faults or after Duration, whichever
// is set and comes first. With neither, each kind of fault strikes once.
type Options struct {
	Seed     uint64
	Nodes    int
	Kinds    []string // of faults; all if empty
	Count    int
	Duration time.Duration
	Kafka    string // a release whose brokers replace the simulated ones
	Soak     bool   // heavier load on nodes with the shipped limits, and no faults
	// Properties are laid over each node's, and the checkers are not told.
	Properties harness.Properties

	Dir      string // for data and logs
	Progress io.Writer
}

// brokers are what runs on top of the quorum.
type brokers interface {
	start(context.Context) error
	// serve keeps the brokers' own load going until ctx ends.
	serve(context.Context)
	// stop ends one broker, which start brings back.
	stop(ctx context.Context, id int32, cleanly bool)
	// finish waits for what the brokers' load has left undone, and records it.
	finish(context.Context)
	kill()
}

// run is one experiment.
type run struct {
	Options
	*recorder
	random  *rand.Rand
	quorum  *quorum
	witness *witness
	brokers brokers
	admin   *admin
	monitor *monitor

	brokersKilled int
}

// Run returns an error if the experiment could not be carried out.
func Run(ctx context.Context, o Options) (*history.History, error) {
	kinds, err := chooseKinds(o)
	if err != nil {
		return nil, err
	}
	r := &run{Options: o, recorder: newRecorder(), random: rand.New(rand.NewPCG(o.Seed, 0))}
	defer r.close()
	if err := r.open(ctx); err != nil {
		return nil, fmt.Errorf("set the cluster up: %w", err)
	}
	stopMonitor := background(ctx, r.monitor.run)
	stopBrokers := background(ctx, r.brokers.serve)
	stopAdmin := background(ctx, r.admin.clients()...)
	if o.Soak {
		sleep(ctx, o.Duration)
	} else {
		err = r.torment(ctx, kinds)
	}
	stopAdmin()
	if _, stuck := errors.AsType[stuckError](err); stuck {
		err = nil // the history says so
	} else if err == nil {
		r.settle(ctx)
	}
	stopBrokers()
	stopMonitor()
	r.witness.catchUp(ctx)
	r.close()
	r.history.Length = r.now()
	return &r.history, errors.Join(err, ctx.Err())
}

func (r *run) open(ctx context.Context) (err error) {
	settings := settingsFor(r.Options)
	r.history.Session, r.history.Activity, r.history.Soak = settings.session, settings.activity, r.Soak
	if r.quorum, err = newQuorum(r.Options, settings.properties().With(r.Properties), r.recorder); err != nil {
		return err
	}
	if err := r.quorum.Start(ctx); err != nil {
		return err
	}
	if r.witness, err = startWitness(r.quorum, r.recorder); err != nil {
		return err
	}
	r.monitor = &monitor{recorder: r.recorder, quorum: r.quorum, sparse: r.Soak}
	r.admin = newAdmin(r)
	if r.Kafka != "" {
		r.brokers = &stockBrokers{run: r}
	} else {
		r.brokers = &simBrokers{run: r}
	}
	if err := r.brokers.start(ctx); err != nil {
		return err
	}
	return r.admin.createSteadyTopics(ctx)
}

// settle waits until nothing is broken or left to do.
func (r *run) settle(ctx context.Context) {
	if r.recover(ctx, true) != nil || r.await(ctx, r.brokers.start) != nil {
		return
	}
	r.brokers.finish(ctx)
	r.record(func(h *history.History) { h.Settled = true })
	_ = r.quorum.until(ctx, r.monitor.drained) // the last samples show how it ended
}

// recover waits until the quorum commits, and if whole is set until every node
// is ready and votes.
func (r *run) recover(ctx context.Context, whole bool) error {
	from := r.now()
	err := r.quorum.until(ctx, func(ctx context.Context) error {
		if err := r.admin.commit(ctx); err != nil || !whole {
			return err
		}
		return r.quorum.whole(ctx)
	})
	return r.recovered(ctx, from, err)
}

// await is a wait that only a cluster which no longer serves can fail.
func (r *run) await(ctx context.Context, check func(context.Context) error) error {
	from := r.now()
	if err := r.quorum.until(ctx, check); err != nil {
		return r.recovered(ctx, from, err)
	}
	return nil
}

// stuckError ends a run whose cluster has not recovered.
type stuckError struct{ error }

func (r *run) recovered(ctx context.Context, from time.Duration, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	recovery := history.Recovery{From: from, To: r.now()}
	if err != nil {
		recovery.Failure, err = err.Error(), stuckError{err}
	}
	r.record(func(h *history.History) { h.Recoveries = append(h.Recoveries, recovery) })
	return err
}

// close may be called twice.
func (r *run) close() {
	if r.brokers != nil {
		r.brokers.kill()
		r.admin.client.Close()
	}
	if r.witness != nil {
		r.retire(r.witness.Broker)
	}
	if r.quorum != nil {
		r.quorum.close()
	}
	r.brokers, r.witness, r.quorum = nil, nil, nil
}

// background runs tasks until the function that it returns is called.
func background(ctx context.Context, tasks ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { task(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
