package simbroker

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Broker is a simulated broker with its disk: the log position, the image and
// the directory ids outlast Kill and Shutdown. Call Start, Kill and Shutdown
// from one goroutine at a time; the rest is safe for concurrent use.
type Broker struct {
	config      Config
	features    []kraft.Feature
	board       board
	controllers *controllers
	log         *metadataLog
	heart       *heart
	server      *server

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// New returns a broker that is stopped, and has an empty disk.
func New(config Config) (*Broker, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	b := &Broker{config: config, controllers: newControllers(config), stop: func() {}}
	if b.features, err = featuresOf(config.Release); err != nil {
		return nil, err
	}
	b.board.status = Status{Phase: Stopped, Fenced: true, Epoch: -1, Applied: -1, Acknowledged: -1, LeaderID: -1}
	b.log = newMetadataLog(config, &b.board)
	b.heart = newHeart(b)
	b.server = &server{Broker: b}
	return b, nil
}

// ID returns the broker's node id.
func (b *Broker) ID() int32 { return b.config.ID }

// Address returns where clients reach the broker, once it has been started.
func (b *Broker) Address() string { return b.server.address }

// LogDirs returns the ids of the broker's directories.
func (b *Broker) LogDirs() []uuid.UUID { return slices.Clone(b.config.LogDirs) }

// Start begins a new incarnation, and does not wait for it: see AwaitReady.
// A controller may refuse it until the old session has expired.
func (b *Broker) Start() error {
	if b.Status().Phase != Stopped {
		return fmt.Errorf("broker %d is already running", b.ID())
	}
	b.Kill() // collects what a fault left
	listener, err := b.server.listen()
	if err != nil {
		return fmt.Errorf("broker %d: %w", b.ID(), err)
	}
	b.board.update(func(s *Status) {
		s.Phase, s.Epoch, s.Fenced, s.LeaderID = Starting, -1, true, -1
		s.FetchErr, s.HeartbeatErr, s.Fault = nil, nil, nil
	})
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.workers.Go(func() {
		if err := newFetcher(b).run(ctx); err != nil {
			b.config.Logger.Error("stopping on a fault", "error", err)
			stop()
			b.board.update(func(s *Status) { s.Phase, s.Fault = Stopped, err })
		}
	})
	if !b.config.Observer {
		b.workers.Go(func() { b.heart.run(ctx) })
	}
	if b.config.RejoinISR {
		b.workers.Go(func() { newRejoiner(b).run(ctx) })
	}
	b.workers.Go(func() { b.server.run(ctx, listener) })
	return nil
}

// Kill stops the broker without a word to the controller. Its sockets close, as in a crash.
func (b *Broker) Kill() {
	b.stop()
	b.workers.Wait()
	b.board.update(func(s *Status) { s.Phase = Stopped })
}

// Shutdown asks the controller to move the broker's partitions away, and stops
// once it has. The next registration then names this epoch, as proof of a clean
// stop. If ctx ends first, the broker is killed.
func (b *Broker) Shutdown(ctx context.Context) error {
	defer b.Kill()
	b.board.update(func(s *Status) {
		if s.Phase == Running {
			s.Phase = Stopping
		}
	})
	b.HeartbeatNow()
	return b.Await(ctx, func(s Status) bool { return s.Phase != Stopping && s.Fault == nil })
}

// View lends read the broker's image, which is empty if the broker is light.
// The image does not change during the call, and must not be kept or changed.
func (b *Broker) View(read func(*Image)) { b.log.view(read) }

// Topic returns a copy of a topic from the broker's image.
func (b *Broker) Topic(name string) (topic Topic, found bool) {
	b.View(func(image *Image) {
		if t := image.Topics[name]; t != nil {
			topic, found = Topic{Name: t.Name, ID: t.ID, Partitions: slices.Clone(t.Partitions)}, true
		}
	})
	return topic, found
}

// PauseFetch stops the broker from learning anything once the call has
// returned. Its heartbeats go on, and find a new leader by themselves.
func (b *Broker) PauseFetch() { b.log.setPaused(true) }

// ResumeFetch ends PauseFetch.
func (b *Broker) ResumeFetch() { b.log.setPaused(false) }

// PauseAcks makes heartbeats repeat the offset that is applied now, while the
// broker goes on fetching.
func (b *Broker) PauseAcks() { b.heart.ceiling.Store(b.Status().Applied) }

// ResumeAcks ends PauseAcks, with a heartbeat at once.
func (b *Broker) ResumeAcks() {
	b.heart.ceiling.Store(noCeiling)
	b.HeartbeatNow()
}

// HeartbeatNow cuts the wait for the next heartbeat short.
func (b *Broker) HeartbeatNow() {
	select {
	case b.heart.hurry <- struct{}{}:
	default:
	}
}

// SetOfflineDirs names the failed directories that heartbeats report from now on.
func (b *Broker) SetOfflineDirs(dirs ...uuid.UUID) {
	offline := rawIDs(dirs)
	b.heart.offlineDirs.Store(&offline)
	b.HeartbeatNow()
}

// Request sends req to the leader, over a connection of its own. It implements
// kmsg.Requestor.
func (b *Broker) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	ch := b.controllers.channel(forwardTimeout)
	defer ch.close()
	return ch.Request(ctx, req)
}
