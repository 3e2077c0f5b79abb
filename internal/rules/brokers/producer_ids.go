package brokers

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

const producerIDBlock = 1000

// AllocateProducerIDs gives a broker the next block, filling in the response.
func AllocateProducerIDs(d *metadata.Draft, req *kmsg.AllocateProducerIDsRequest, resp *kmsg.AllocateProducerIDsResponse) {
	if _, err := d.BrokerAt(metadata.BrokerID(req.BrokerID), req.BrokerEpoch); err != nil {
		resp.ErrorCode = request.Code(err)
		return
	}
	resp.ProducerIDStart, resp.ProducerIDLen = d.NextProducerID, producerIDBlock
	d.Publish(&kraft.ProducerIDs{BrokerID: req.BrokerID, BrokerEpoch: req.BrokerEpoch, NextProducerID: d.NextProducerID + producerIDBlock})
}
