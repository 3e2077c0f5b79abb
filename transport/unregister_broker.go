package transport

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func unregisterBroker() api {
	return define(terms{needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveUnregisterBroker,
		func(_ *kmsg.UnregisterBrokerRequest, resp *kmsg.UnregisterBrokerResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}

func serveUnregisterBroker(c *call, req *kmsg.UnregisterBrokerRequest, resp *kmsg.UnregisterBrokerResponse) error {
	id, started := metadata.BrokerID(req.BrokerID), false
	err := c.writeInSlices(func(rules *core.Core) func(*metadata.Draft) bool {
		return func(d *metadata.Draft) bool {
			if !started {
				started = true
				resp.ErrorCode, resp.ErrorMessage = request.Outcome(rules.Brokers.Unregister(d, id))
			}
			b := d.Broker(id)
			return b == nil || b.Leaving != metadata.ToUnregister
		}
	})
	if err == nil {
		c.audit("broker "+strconv.Itoa(int(id)), resp.ErrorCode)
	}
	return err
}
