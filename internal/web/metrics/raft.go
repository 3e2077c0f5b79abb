package metrics

import (
	"strconv"
	"time"

	"github.com/controllerd/controllerd/raftnode"
)

const (
	raftMetrics    = "kafka_server_raftmetrics_"
	channelMetrics = "kafka_server_raftchannelmetrics_"
)

func (s scrape) raft() {
	status, m := s.Raft.Status(), s.Raft.Metrics()
	s.gauge(raftMetrics+"current_state", "1, with the node's role as a label.", 1, "current_state", string(status.Role))
	s.gauge(raftMetrics+"current_leader", "The leader's node id, or -1.", float64(status.Leader))
	s.gauge(raftMetrics+"current_vote", "Whom this node voted for in this epoch, or -1.", float64(status.Vote))
	s.gauge(raftMetrics+"current_epoch", "The Raft term, as the epoch that brokers know.", float64(s.image.EpochBase)+float64(status.Term))
	s.gauge(raftMetrics+"high_watermark", "The end of the committed log, in brokers' offsets.", float64(s.image.End))
	s.gauge(raftMetrics+"log_end_offset", "As high_watermark: records get offsets when they commit.", float64(s.image.End))
	s.gauge(raftMetrics+"log_end_epoch", "The epoch of the last record.", float64(s.image.Epoch()))
	s.gauge("kafka_server_metadataloader_currentcontrollerid", "The leader's node id, or -1.", float64(status.Leader))
	s.latency("commit_latency", "commits", m.Commit)
	s.latency("election_latency", "elections", m.Election)
	s.rates()
	s.warnings(status)
	if s.Controller.Leader() != nil {
		s.members()
	}

	s.counter(channelMetrics+"incoming_byte_total", "Bytes received from peers.", float64(m.BytesReceived))
	s.counter(channelMetrics+"outgoing_byte_total", "Bytes sent to peers.", float64(m.BytesSent))
	s.counter(channelMetrics+"request_total", "Requests sent to peers.", float64(m.RequestsSent))
	s.counter(channelMetrics+"response_total", "Responses received from peers.", float64(m.ResponsesReceived))

	s.gauge("controllerd_ready", "1 if /readyz succeeds.", oneIf(s.Controller.Ready() == nil))
	s.gauge("controllerd_raft_log_bytes", "The size of the Raft log.", float64(m.LogBytes))
	s.gauge("controllerd_raft_snapshot_bytes", "The size of the last Raft snapshot.", float64(m.SnapshotBytes))
	s.counter("controllerd_raft_entries_total", "Entries that this node has stored.", float64(m.EntriesAppended))
}

func (s scrape) warnings(status raftnode.Status) {
	s.gauge("controllerd_raft_slow_disk", "1 if each of this node's latest writes outlasted raft.heartbeat.timeout.ms.",
		oneIf(status.SlowDisk))
	s.gauge("controllerd_raft_second_quorum", "1 while this node sees another quorum with its cluster id.", oneIf(status.SecondQuorum != ""))
	s.gauge("controllerd_raft_voters", "The voters that this node knows of.", float64(len(status.Voters)))
	s.gauge("controllerd_raft_voters_missing", "Nodes in this node's controller.quorum.voters that have no vote.",
		float64(len(status.MissingVoters)))
	s.gauge("controllerd_raft_voters_unlisted", "Voters that this node's controller.quorum.voters leaves out.",
		float64(len(status.UnlistedVoters)))
	s.gauge("controllerd_raft_voters_lost", "Members that have lost a vote which no operator took away.", float64(len(status.LostVoters)))
}

func (s scrape) format() {
	if format := s.Views.Format(); format != nil {
		s.gauge("controllerd_format", "The format that the quorum stores and replicates.", float64(format.Current))
		s.gauge("controllerd_format_can_finalize", "1 if every member reads a later format.", oneIf(format.CanFinalize))
	}
}

func (s scrape) members() {
	for _, m := range s.Raft.Members() {
		id := strconv.Itoa(int(m.ID))
		s.gauge("controllerd_raft_member_lag", "Entries of the leader's log that a member lacks.", float64(m.Lag), "member", id)
		s.gauge("controllerd_raft_member_in_sync", "1 if a member answers the leader and keeps up with it.", oneIf(m.InSync), "member", id)
	}
}

func (s scrape) latency(name, of string, l raftnode.Latency) {
	s.gauge(raftMetrics+name+"_avg", "The mean time of recent "+of+", in ms.", float64(l.Average)/float64(time.Millisecond))
	s.gauge(raftMetrics+name+"_max", "The longest of recent "+of+", in ms.", float64(l.Max)/float64(time.Millisecond))
}

// rates reports the growth of the log over the last half minute, or over as
// much of it as the log still holds.
func (s scrape) rates() {
	const window = 30 * time.Second
	start, since := s.image.Feed.Since(s.now.Add(-window).UnixMilli())
	rate := float64(s.image.End-start) / max(1, s.now.Sub(time.UnixMilli(since)).Seconds())
	leads := oneIf(s.Controller.Leader() != nil)
	s.gauge(raftMetrics+"append_records_rate", "Records a second that this node writes as leader.", rate*leads)
	s.gauge(raftMetrics+"fetch_records_rate", "Records a second that this node receives as follower.", rate*(1-leads))
}
