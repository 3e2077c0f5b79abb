package brokers

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/protocol"
)

const producerIDBlock = 1000

// AllocateProducerIDs gives a broker the next block, filling in the response.
func AllocateProducerIDs(d *metadata.Draft, req *kmsg.AllocateProducerIDsRequest, resp *kmsg.AllocateProducerIDsResponse) {
	if _, err := d.BrokerAt(metadata.BrokerID(req.BrokerID), req.BrokerEpoch); err != nil {
		resp.ErrorCode = protocol.Code(err)
		return
	}
	resp.ProducerIDStart, resp.ProducerIDLen = d.NextProducerID, producerIDBlock
	d.Publish(&kraft.ProducerIDs{BrokerID: req.BrokerID, BrokerEpoch: req.BrokerEpoch, NextProducerID: d.NextProducerID + producerIDBlock})
}
