package restore

import (
	"errors"
	"math"
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// How far each counter is moved past the highest value that is known. A broker's
// epoch is an offset.
const (
	offsetMargin         = 1_000_000_000_000
	producerIDMargin     = 1_000_000_000_000
	partitionEpochMargin = 1_000_000 // for leader epochs too
)

var errNoRoom = errors.New("an offset, epoch or producer id is too near its limit to be moved on")

// extent is the furthest that the lost history is known to have gone.
type extent struct {
	firstEpoch, lastEpoch int32
	end                   metadata.Offset
	nextProducerID        int64
	partitionLead         int64 // the most by which a partition's epochs were seen ahead
	brokers               []metadata.BrokerID
}

func extentOf(h *History, views []*BrokerView) extent {
	known := extent{firstEpoch: h.FirstEpoch, lastEpoch: h.LastEpoch, end: h.End, nextProducerID: h.NextProducerID}
	for _, v := range views {
		known.brokers = append(known.brokers, v.Brokers...)
		if log := v.Log; log != nil {
			known.firstEpoch, known.lastEpoch = min(known.firstEpoch, log.LastEpoch), max(known.lastEpoch, log.LastEpoch)
			known.end, known.nextProducerID = max(known.end, log.End), max(known.nextProducerID, log.NextProducerID)
		}
		for _, seen := range v.Partitions {
			if t := h.Topic(seen.Topic); t.Has(seen.Index) {
				p := t.Partition(seen.Index)
				known.partitionLead = max(known.partitionLead, int64(seen.LeaderEpoch)-int64(p.LeaderEpoch))
				known.partitionLead = max(known.partitionLead, int64(seen.PartitionEpoch)-int64(p.PartitionEpoch))
			}
		}
	}
	return known
}

// Advance returns the state with which a new quorum carries a history on. No
// number that it gives out has been used before, and every broker of the history
// starts again from a snapshot.
func Advance(h *History, views []*BrokerView, now time.Time) (*metadata.State, error) {
	known := extentOf(h, views)
	base, err := metadata.EpochAfter(known.lastEpoch, now)
	if err != nil || known.end > math.MaxInt64/2 || known.nextProducerID > math.MaxInt64/2 {
		return nil, errors.Join(errNoRoom, err)
	}
	d := metadata.NewDraft(metadata.Empty(), now.UnixMilli(), metadata.DefaultLimits())
	d.Format = h.Format
	for record := range h.Records() {
		switch r := record.(type) {
		case *metadata.Kafka:
			if r.Record.Type() == kraft.TypeVoters {
				continue // the new quorum names its own
			}
		case *metadata.AddPartitions:
			if err := advancePartitions(r.Partitions, known.partitionLead+partitionEpochMargin); err != nil {
				return nil, err
			}
		case *metadata.Checkpoint:
			d.Publish(&kraft.ProducerIDs{BrokerID: -1, BrokerEpoch: -1, NextProducerID: known.nextProducerID + producerIDMargin})
			if h.needsDryRun() {
				d.Publish(&kraft.Config{ResourceType: kraft.ConfigBroker, Name: inactivity.DryRunKey, Value: new("true")})
			}
			end := known.end + offsetMargin
			record = &metadata.Checkpoint{
				End: end, Time: d.Time, EpochBase: base, VotersAt: end - 1, Totals: r.Totals,
				KnownBrokers: append(r.KnownBrokers, known.brokers...),
				Inherited: metadata.Inheritance{
					FirstEpoch: known.firstEpoch, Epoch: known.lastEpoch + metadata.EpochMargin, End: end, Restored: true,
				},
			}
		}
		d.Append(record)
	}
	state, _, err := d.Finish()
	return state, err
}

func advancePartitions(partitions []metadata.Partition, by int64) error {
	for i := range partitions {
		p := &partitions[i].Leadership
		if int64(max(p.LeaderEpoch, p.PartitionEpoch, 0))+by > math.MaxInt32-partitionEpochMargin {
			return errNoRoom
		}
		p.LeaderEpoch, p.PartitionEpoch, p.Reported = p.LeaderEpoch+int32(by), p.PartitionEpoch+int32(by), false
	}
	return nil
}
