package simulation

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// broker models a Kafka broker: its disk, and the process that may be running on it.
type broker struct {
	w  *world
	id int32
	*process
	metadataCopy

	dirs, cordoned []uuid.UUID
	cleanEpoch     int64 // from the file that a clean shutdown leaves, or -1
	logs           map[metadata.PartitionID]*replica
	actedOn        metadata.Offset // the furthest that it has got with its logs open
	deleted        int             // logs that were freed
	strays         int             // logs that were set aside, and stay for ever

	cutOff  bool // from the controllers
	heardAt time.Time
}

// process is one incarnation. A reply to an earlier one finds another pointer.
type process struct {
	incarnation uuid.UUID
	epoch       int64 // -1 until it is registered
	opened      bool  // it has loaded its logs
	stale       bool  // it did so with metadata in which it leads, and has not been unfenced since
	stopping    bool
	failed      []uuid.UUID
}

func newBroker(w *world, id int32) *broker {
	b := &broker{
		w: w, id: id, cleanEpoch: -1, metadataCopy: newMetadataCopy(), logs: map[metadata.PartitionID]*replica{},
		cordoned: []uuid.UUID{},
	}
	for range w.dirs {
		b.dirs = append(b.dirs, uuid.From(w.source))
	}
	return b
}

func (b *broker) running() bool { return b.process != nil }
func (b *broker) serving() bool { return b.running() && b.opened }
func (b *broker) inTouch() bool { return b.running() && !b.cutOff && b.epoch >= 0 }

func (b *broker) start() {
	if !b.running() {
		b.process = &process{incarnation: uuid.From(b.w.source), epoch: -1}
	}
}

func (b *broker) crash() {
	b.w.report.Crashes++
	b.stop(-1)
}

func (b *broker) stop(cleanEpoch int64) {
	if b.serving() {
		b.cleanEpoch = cleanEpoch
	}
	b.process = nil
	for _, r := range b.logs {
		r.role = role{}
	}
}

// releases holds the highest levels that three releases of Kafka declare.
var releases = map[string][]kraft.Feature{
	"3.9": {{Name: kraft.MetadataVersion, MinVersion: 1, MaxVersion: 21}, {Name: "kraft.version", MaxVersion: 1}},
	"4.0": {
		{Name: kraft.MetadataVersion, MinVersion: 7, MaxVersion: 25}, {Name: "kraft.version", MaxVersion: 1},
		{Name: metadata.ELRFeature, MaxVersion: 1}, {Name: "group.version", MaxVersion: 1}, {Name: "transaction.version", MaxVersion: 2},
	},
	"4.4": {
		{Name: kraft.MetadataVersion, MinVersion: 7, MaxVersion: 33}, {Name: "kraft.version", MaxVersion: 1},
		{Name: metadata.ELRFeature, MaxVersion: 1}, {Name: "group.version", MaxVersion: 1}, {Name: "transaction.version", MaxVersion: 2},
		{Name: "share.version", MaxVersion: 2}, {Name: "streams.version", MaxVersion: 1},
	},
}

func rawIDs(ids []uuid.UUID) [][16]byte {
	raw := make([][16]byte, len(ids))
	for i, id := range ids {
		raw[i] = id
	}
	return raw
}

func (b *broker) register() {
	req := &kmsg.BrokerRegistrationRequest{
		Version: 4, BrokerID: b.id, ClusterID: clusterID, IncarnationID: b.incarnation,
		LogDirs: rawIDs(b.dirs), PreviousBrokerEpoch: b.cleanEpoch,
	}
	for _, f := range releases[b.w.release] {
		req.Features = append(req.Features, kmsg.BrokerRegistrationRequestFeature{
			Name: f.Name, MinSupportedVersion: f.MinVersion, MaxSupportedVersion: f.MaxVersion,
		})
	}
	var (
		epoch int64
		err   error
	)
	sender, l := b.process, b.w.quorum.leader
	b.w.quorum.submit(func(d *metadata.Draft) { epoch, err = l.Brokers.Register(d, req, b.w.now) }, func(ok bool) {
		if ok && err != nil {
			b.w.logf("broker %d is refused: %s", b.id, codeName(request.Code(err)))
		} else if ok && sender.epoch < 0 {
			sender.epoch = epoch
		}
	})
}

// beat sends a heartbeat, or a registration if the process has no epoch yet.
func (b *broker) beat() {
	if !b.running() || b.cutOff {
		return
	}
	if b.epoch < 0 {
		b.register()
		return
	}
	req := &kmsg.BrokerHeartbeatRequest{
		Version: 2, BrokerID: b.id, BrokerEpoch: b.epoch, CurrentMetadataOffset: int64(b.applied) - 1,
		WantFence: !b.opened, WantShutdown: b.stopping, OfflineLogDirs: rawIDs(b.failed),
	}
	if b.opened {
		req.CordonedLogDirs = rawIDs(b.cordoned)
	}
	sender, l, resp := b.process, b.w.quorum.leader, new(kmsg.BrokerHeartbeatResponse)
	b.heardAt = b.w.now
	if l.Brokers.Hear(b.w.state(), req, resp, b.w.now) {
		b.obey(resp)
		return
	}
	decide := core.Once(func(c *core.Core, d *metadata.Draft) { c.Brokers.Heartbeat(d, req, resp) })
	l.urgent = append(l.urgent, l.newJob(decide, func(ok bool) {
		if ok && b.process == sender {
			b.obey(resp)
		}
	}))
}

func (b *broker) obey(resp *kmsg.BrokerHeartbeatResponse) {
	switch {
	case resp.ErrorCode == kerr.StaleBrokerEpoch.Code:
		b.w.logf("broker %d is no longer registered, and stops", b.id)
		b.stop(-1)
	case resp.ShouldShutdown:
		b.w.logf("broker %d shuts down", b.id)
		b.stop(b.epoch)
	case resp.IsCaughtUp && !b.opened:
		b.open()
	case b.stale && resp.ErrorCode == 0 && !resp.IsFenced:
		b.w.audit.checkAccepting(b)
		b.stale = false
	}
}

// failDir takes a directory offline until the next start. The last one never fails.
func (b *broker) failDir(dir uuid.UUID) {
	if b.serving() && len(b.failed) < len(b.dirs)-1 && !slices.Contains(b.failed, dir) {
		b.failed = append(b.failed, dir)
	}
}

// replaceDir gives a stopped broker an empty disk in place of one.
func (b *broker) replaceDir(i int) {
	for id, r := range b.logs {
		if r.dir == b.dirs[i] {
			delete(b.logs, id)
			b.w.audit.messages.excuse(id)
		}
	}
	b.dirs[i], b.cordoned = uuid.From(b.w.source), []uuid.UUID{}
}

// heal does one round of all that a sound broker does.
func (b *broker) heal() {
	if b.running() && len(b.failed) > 0 {
		b.stopping = true
	}
	b.cutOff = false
	b.start()
	b.sync()
	b.beat()
	b.assignDirs()
	for _, r := range b.replicas() {
		r.follow()
		r.expand()
	}
}
