// Package experiment runs a quorum of real processes under load and faults, and
// returns the history. It judges nothing: a wait that fails is recorded, or left
// for a checker to find. It asks package check only how long a fault has to last.
//
// Nodes are this same executable, so its main must call subject.Main first.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/client"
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
	Except   []string // kinds to leave out
	Count    int
	Duration time.Duration

	Kafka         string // a release whose brokers replace the simulated ones
	Soak          bool   // heavier load on nodes with the shipped limits, and no faults
	Secure        bool   // TLS, SCRAM and ACLs
	ShippedTimers bool
	Released      int // how many nodes start on the first release
	Partitions    int // so many more, and the shipped limits on entries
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
	// silence keeps a broker that lives from reaching the quorum, until end is called.
	silence(id int32) (end func())
	// finish waits for what the brokers' load has left undone, and records it.
	finish(context.Context)
	kill()
}

// run is one experiment.
type run struct {
	Options
	*recorder
	timers   timers
	security security
	random   *rand.Rand

	quorum   *quorum
	observer *observer
	brokers  brokers
	admin    *admin
	guards   *guards // nil under format 1
	writer   *writer
	monitor  *monitor
	stalls   *stallWatch

	// How often these faults have struck. Each takes its forms in turn.
	brokersKilled, lowDisks, blockedLogs, floods int
}

// Run returns an error if the experiment could not be carried out.
func Run(ctx context.Context, o Options) (*history.History, error) {
	kinds, skipped, err := chooseKinds(o)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	programs, err := buildPrograms(o, traitsOf(kinds), tuningFor(o))
	if err != nil {
		return nil, err
	}
	r := &run{Options: o, recorder: newRecorder(), timers: timersFor(o), random: rand.New(rand.NewPCG(o.Seed, 0))}
	r.history = history.History{Session: r.timers.session, Timers: r.timers.Timers, Activity: activityFor(o), Soak: o.Soak, Skipped: skipped}
	defer r.close()
	if err := r.startQuorum(ctx, programs, traitsOf(kinds)); err != nil {
		return nil, fmt.Errorf("start the quorum: %w", err)
	}
	if err := r.startCluster(ctx); err != nil {
		return nil, fmt.Errorf("set the cluster up: %w", err)
	}
	err = r.conduct(ctx, kinds)
	r.close()
	r.history.Length = r.now()
	return &r.history, errors.Join(err, ctx.Err())
}

func (r *run) startQuorum(ctx context.Context, programs programs, needs trait) (err error) {
	if r.security, err = newSecurity(r.Secure); err != nil {
		return err
	}
	r.quorum = &quorum{programs: programs, recorder: r.recorder, patience: patience}
	if r.Kafka != "" {
		r.quorum.patience = jvmPatience
	}
	config := harness.QuorumConfig{
		Size: r.Nodes, Properties: propertiesFor(r.Options).With(r.security.nodes).With(r.Properties),
		Dialer: client.Dialer{Dial: r.security.dial(superUser)},
	}
	if err := r.quorum.layOut(r.Dir, config, needs); err != nil {
		return err
	}
	return r.quorum.start(ctx, r.Released)
}

func (r *run) startCluster(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, jvmPatience)
	defer cancel()
	r.stalls = &stallWatch{recorder: r.recorder}
	if r.stalls.file, err = os.Create(filepath.Join(r.Dir, "stall-watch")); err != nil {
		return err
	}
	if r.observer, err = startObserver(r); err != nil {
		return err
	}
	r.monitor = &monitor{recorder: r.recorder, quorum: r.quorum, sparse: !r.small()}
	r.writer = &writer{recorder: r.recorder, quorumClient: r.quorum.quorumClient}
	r.admin = newAdmin(r)
	if r.Kafka != "" {
		r.brokers = &stockBrokers{run: r}
	} else {
		r.brokers = &simBrokers{run: r}
	}
	if err := r.brokers.start(ctx); err != nil {
		return err
	}
	if r.Secure {
		if err := r.admitUsers(ctx); err != nil {
			return err
		}
	}
	if err := r.admin.createLastingTopics(ctx); err != nil {
		return err
	}
	if r.Released == 0 {
		r.guards = &guards{admin: r.admin}
		if err := r.guards.protect(ctx); err != nil {
			return err
		}
	}
	_, err = r.writer.commit(ctx) // so that the first fault knows the leader
	return err
}

// conduct runs the load and the faults.
func (r *run) conduct(ctx context.Context, kinds []kind) (err error) {
	r.condition(nil)
	stopMonitor := background(ctx, r.monitor.run, r.stalls.watchProcessor, r.stalls.watchDisk)
	stopBrokers := background(ctx, r.brokers.serve)
	stopClients := background(ctx, append(r.admin.clients(), r.writer.run, r.quorum.watchReadiness)...)
	stopConditions := background(ctx, r.quorum.watchConditions)
	if r.Soak {
		sleep(ctx, r.Duration)
	} else if err = r.await(ctx, r.underLoad); err == nil {
		err = r.injectFaults(ctx, kinds)
	}
	stopConditions()
	stopClients()
	if _, stuck := errors.AsType[stuckError](err); stuck {
		err = nil // the history says so
	} else if err == nil {
		r.drain(ctx)
	}
	stopBrokers()
	stopMonitor()
	r.observer.catchUp(ctx)
	return err
}

// underLoad holds the first fault back, so that the shortest run has a write and a "ready" to judge.
func (r *run) underLoad(context.Context) (err error) {
	r.record(func(h *history.History) {
		if len(h.Writes) == 0 || len(h.Ready) == 0 {
			err = errors.New("before any fault, no write has ended or no node has said ready")
		}
	})
	return err
}

// drain waits until nothing is broken or left to do.
func (r *run) drain(ctx context.Context) {
	if r.recover(ctx, true) != nil || r.await(ctx, r.brokers.start) != nil {
		return
	}
	if r.Secure && r.await(ctx, r.finishAsGuest) != nil {
		return
	}
	r.brokers.finish(ctx)
	if r.guards != nil {
		r.guards.finish(ctx)
	}
	r.record(func(h *history.History) { h.Drained = true })
	_ = r.quorum.until(ctx, r.monitor.drained) // the last samples show how it ended
}

// recover waits until the quorum commits, and if whole is set until every node
// is ready and votes.
func (r *run) recover(ctx context.Context, whole bool) error {
	from := r.now()
	err := r.quorum.until(ctx, func(ctx context.Context) error {
		if _, err := r.writer.commit(ctx); err != nil || !whole {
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
		r.admin.quorumClient.Close()
	}
	if r.observer != nil {
		r.retire(r.observer.Broker)
	}
	if r.quorum != nil {
		r.quorum.close()
	}
	if r.stalls != nil {
		_ = r.stalls.file.Close() // nothing in it matters
	}
	r.brokers, r.observer, r.quorum, r.stalls = nil, nil, nil, nil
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

// together runs tasks until ctx ends.
func together(ctx context.Context, tasks ...func(context.Context)) {
	defer background(ctx, tasks...)()
	<-ctx.Done()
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
