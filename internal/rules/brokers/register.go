package brokers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

// Register decides a BrokerRegistration, and returns the broker's epoch.
func (r *Rules) Register(d *metadata.Draft, req *kmsg.BrokerRegistrationRequest, now time.Time) (epoch int64, err error) {
	record := registrationOf(req)
	var raised []kraft.FeatureLevel
	if d.AwaitsFirstBroker {
		raised = features.Suiting(record.Features)
	}
	if err := r.admit(&d.State, req, record, raised, now); err != nil {
		return -1, err
	}
	features.Finalize(d, raised, r.MinISR)

	id := metadata.BrokerID(req.BrokerID)
	before := d.Broker(id)
	if before != nil && before.Incarnation == record.IncarnationID {
		record.BrokerEpoch, record.Fenced, record.InControlledShutdown = before.Epoch, before.Fenced, before.ShuttingDown
		record.LogDirs, record.CordonedLogDirs = before.Dirs, before.Cordoned
		d.Publish(record)
		return before.Epoch, nil
	}
	clean := before != nil && req.Version >= 3 && req.PreviousBrokerEpoch == before.Epoch
	if before != nil {
		d.Because(restartCause(d.Cause(), id, clean))
		r.changeStatus(d, id, func(s *metadata.BrokerStatus) { s.Leaving, s.Unclean = metadata.ToFence, s.Unclean || !clean })
		if !d.Broker(id).Fenced {
			return -1, stillFencing(id)
		}
	}
	record.BrokerEpoch = int64(d.End)
	d.Publish(record)
	r.Sessions.end(id) // the next starts with a heartbeat, so a process that dies before that blocks nobody
	r.Log.Info("broker registered", "broker", id, "epoch", record.BrokerEpoch, "clean_restart", clean)
	return record.BrokerEpoch, nil
}

// restartCause tells how a broker's last process ended, which decides whether its replicas stay eligible to lead.
func restartCause(asked metadata.Cause, id metadata.BrokerID, clean bool) metadata.Cause {
	asked.Reason = fmt.Sprintf("broker %d restarted after an unclean shutdown", id)
	if clean {
		asked.Reason = fmt.Sprintf("broker %d restarted after a clean shutdown", id)
	}
	return asked
}

// stillFencing makes a broker wait until its earlier life leads nothing. The
// metadata with which it opens its logs may be any since its last fencing.
func stillFencing(id metadata.BrokerID) error {
	return request.Refuse(kerr.DuplicateBrokerRegistration, "An earlier process of broker %d is still being fenced.", id)
}

func registrationOf(req *kmsg.BrokerRegistrationRequest) *kraft.RegisterBroker {
	record := &kraft.RegisterBroker{
		BrokerID: req.BrokerID, IncarnationID: req.IncarnationID, Rack: req.Rack, Fenced: true, LogDirs: ids(req.LogDirs),
	}
	for _, l := range req.Listeners {
		record.Endpoints = append(record.Endpoints,
			kraft.Endpoint{Name: l.Name, Host: l.Host, Port: l.Port, SecurityProtocol: l.SecurityProtocol})
	}
	for _, f := range req.Features {
		record.Features = append(record.Features,
			kraft.Feature{Name: f.Name, MinVersion: f.MinSupportedVersion, MaxVersion: f.MaxSupportedVersion})
	}
	return record
}

func ids(raw [][16]byte) []uuid.UUID {
	converted := make([]uuid.UUID, len(raw))
	for i, id := range raw {
		converted[i] = id
	}
	return converted
}

func (r *Rules) admit(
	s *metadata.State, req *kmsg.BrokerRegistrationRequest, record *kraft.RegisterBroker, raised []kraft.FeatureLevel, now time.Time,
) error {
	id := metadata.BrokerID(req.BrokerID)
	if req.ClusterID != r.ClusterID {
		return request.Refuse(kerr.InconsistentClusterID, "The broker belongs to cluster %q, and this is %q.", req.ClusterID, r.ClusterID)
	}
	if req.Version >= 3 && req.PreviousBrokerEpoch >= 0 && !s.EverRegistered(id) {
		return request.Refuse(kerr.InconsistentClusterID,
			"The broker last ran with epoch %d, which this quorum never gave it. It would discard every log that this quorum does not know.",
			req.PreviousBrokerEpoch)
	}
	if registration.IsVoter(s, req.BrokerID) {
		return request.Refuse(kerr.InvalidRegistration,
			"A controller has the id %d, and the broker would exit when that controller leads. Give one of them another node.id.", id)
	}
	if before := s.Broker(id); before != nil {
		session, _ := r.Sessions.Of(before)
		if before.Leaving == metadata.ToUnregister || before.Incarnation != record.IncarnationID && now.Before(session.Expires) {
			return request.Refuse(kerr.DuplicateBrokerRegistration,
				"Another process is registered as broker %d, and its session has not expired.", id)
		}
		if before.Leaving == metadata.ToFence && before.Incarnation != record.IncarnationID {
			return stillFencing(id)
		}
	}
	if req.IsMigratingZkBroker {
		return request.Refuse(kerr.BrokerIDNotRegistered, "Migration from ZooKeeper is not supported.")
	}
	if data, err := kraft.Marshal(record); err != nil || id < 0 || len(data) > metadata.MaxRecordBytes {
		return request.Refuse(kerr.InvalidRegistration, "The registration has a negative id, or is too long.")
	}
	if err := cmp.Or(checkDirs(s, id, record.LogDirs), checkEndpoints(record.Endpoints)); err != nil {
		return err
	}
	if !slices.ContainsFunc(record.Features, func(f kraft.Feature) bool { return f.Name == kraft.MetadataVersion }) {
		return request.Refuse(kerr.InvalidRegistration, "The broker does not say which levels of %s it supports.", kraft.MetadataVersion)
	}
	levels := s.Features()
	levels[features.KRaftVersion] = s.KRaftVersion
	for _, level := range raised {
		levels[level.Name] = level.Level
	}
	return features.CheckBroker(record.Features, levels)
}

// checkEndpoints refuses a listener that other brokers could not load.
func checkEndpoints(endpoints []kraft.Endpoint) error {
	const lastProtocol = 3 // SASL_SSL
	repeated := request.Repeated(endpoints, func(e *kraft.Endpoint) string { return e.Name })
	for _, e := range endpoints {
		if e.Name == "" || repeated[e.Name] || e.Host == "" || e.Port == 0 || e.SecurityProtocol < 0 || e.SecurityProtocol > lastProtocol {
			return request.Refuse(kerr.InvalidRegistration,
				"Listener %.100q needs a name of its own, a host, a port and a known security protocol.", e.Name)
		}
	}
	return nil
}

func checkDirs(s *metadata.State, id metadata.BrokerID, dirs []uuid.UUID) error {
	if len(dirs) == 0 {
		return request.Refuse(kerr.InvalidRegistration, "The broker names no log directory.")
	}
	named := make(map[uuid.UUID]bool, len(dirs))
	for _, dir := range dirs {
		if dir.Reserved() || named[dir] {
			return request.Refuse(kerr.InvalidRegistration, "Log directory id %s is reserved, or is named twice.", dir)
		}
		named[dir] = true
	}
	for _, other := range s.Brokers() {
		if i := slices.IndexFunc(other.Dirs, func(dir uuid.UUID) bool { return named[dir] }); i >= 0 && other.ID != id {
			return request.Refuse(kerr.InvalidRegistration, "Log directory %s belongs to broker %d.", other.Dirs[i], other.ID)
		}
	}
	return nil
}

// Unregister starts to remove a broker. It is gone once its replicas have
// settled, which for a large broker is in a later draft.
func (r *Rules) Unregister(d *metadata.Draft, id metadata.BrokerID) error {
	b := d.Broker(id)
	if b == nil {
		return request.Refuse(kerr.BrokerIDNotRegistered, "Broker %d is not registered.", id)
	}
	r.depart(d, b, metadata.ToUnregister)
	return nil
}
